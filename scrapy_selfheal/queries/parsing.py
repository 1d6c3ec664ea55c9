"""Parses HTML into the tree that parsel would make, for less."""

from __future__ import annotations

import threading
from typing import Any

from lxml import etree, html
from lxml.html import defs
from parsel.selector import create_root_node

_of_this_thread = threading.local()


def parse_html(text: str) -> Any:
    return create_root_node(text, _parser)  # type: ignore[arg-type]


def _parser(**options: Any) -> Any:
    """A new one would cost a sixth as much as the parsing of a small page."""
    if not hasattr(_of_this_thread, "parser"):
        _of_this_thread.parser = html.HTMLParser(**options)
        _of_this_thread.parser.set_element_class_lookup(_element_classes())
    return _of_this_thread.parser


def _element_classes() -> Any:
    """Those of lxml.html, which would call into Python for each element that is touched."""
    usual = (html.HtmlElement, html.HtmlComment, html.HtmlProcessingInstruction, html.HtmlEntity)
    lookup, theirs = (
        etree.ElementNamespaceClassLookup(etree.ElementDefaultClassLookup(*usual)),
        html.HtmlElementClassLookup(),
    )
    lookup.get_namespace(None).update({tag: theirs.lookup("element", None, None, tag) for tag in defs.form_tags})
    return lookup
