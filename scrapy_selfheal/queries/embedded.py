"""The JSON that a page carries in its scripts."""

from __future__ import annotations

from typing import Any

from .blobs import assignments, leading_json
from .nodes import load_json
from .page import Document, Element, is_element

LINKED_DATA = "json-ld"

_DEEPEST = 40


def embedded_data(document: Document) -> dict[str, Any]:
    """Each source of data by name: "json-ld" (nodes by type), "#id" or "script" (JSON), "var name" (assigned)."""
    if "embedded" not in document.cache:
        mislabelled = is_element(document.root) and leading_json(document.page.text)  # JSON served as HTML
        in_scripts = _collect(document.root) if is_element(document.root) else {}
        document.cache["embedded"] = {"body": [mislabelled.data]} if mislabelled else in_scripts
    sources: dict[str, Any] = document.cache["embedded"]
    return sources


def _collect(root: Element) -> dict[str, Any]:
    sources: dict[str, Any] = {}
    for script in root.iter("script"):
        media_type, text = (script.get("type") or "").lower(), script.text or ""
        if "ld+json" in media_type:
            _file_by_type(load_json(text.strip().rstrip(";")), sources.setdefault(LINKED_DATA, {}))
        elif "json" in media_type:
            sources.setdefault(f"#{script.get('id')}" if script.get("id") else "script", []).append(load_json(text))
        else:
            for name, blob in assignments(text):
                sources.setdefault(name, []).append(blob.data)
    return sources


def _file_by_type(data: Any, by_type: dict[str, list[Any]], depth: int = 0) -> None:
    if depth > _DEEPEST:
        return
    for node in data if isinstance(data, list) else [data]:
        if isinstance(node, list):
            _file_by_type(node, by_type, depth + 1)
        elif isinstance(node, dict):
            types = node.get("@type")
            for name in types if isinstance(types, list) else [types]:
                if isinstance(name, str):
                    by_type.setdefault(name, []).append({key: _ungrouped(value) for key, value in node.items()})
            _file_by_type([node.get("@graph"), node.get("mainEntity")], by_type, depth + 1)


def _ungrouped(value: Any) -> Any:
    """Opens sections, as one page of a site may group the entries that another lists flat."""
    if not isinstance(value, list):
        return value
    groups = (entry.get("itemListElement") if isinstance(entry, dict) else None for entry in value)
    return [
        member
        for entry, group in zip(value, groups, strict=True)
        for member in (group if isinstance(group, list) else [entry])
    ]
