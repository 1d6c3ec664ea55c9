"""A request with what its callback needs, kept as data and without credentials."""

from __future__ import annotations

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy import Request, Spider

from ..evidence.known import Address
from ..healing.secrets import is_secret_name

_SCALARS = frozenset({str, int, float, bool, type(None)})
_DEEPEST = 8
_OF_THE_ENGINE = (
    "download_",
    "redirect_",
    "retry_",
    "proxy",
    "_",
    "selfheal_",
    "cookiejar",
    "depth",
    "is_start_request",
)
_NOT_KEPT = (b"Cookie", b"Content-Length", b"Content-Type", b"Accept-Encoding", b"User-Agent", b"Referer")
_ITEM_CLASS = "selfheal item class"


def plain(value: Any, tagged: bool = False, depth: int = 0) -> Any:
    """As JSON would have it. With `tagged`, an item keeps the name of its class."""
    if type(value) in _SCALARS:
        return value
    if depth < _DEEPEST and isinstance(value, list | tuple | set):
        return [plain(entry, tagged, depth + 1) for entry in value]
    if depth < _DEEPEST and (isinstance(value, Mapping) or is_item(value)):
        fields = value if isinstance(value, Mapping) else ItemAdapter(value)
        data = {str(name): plain(entry, tagged, depth + 1) for name, entry in fields.items()}
        kind = type(value)
        is_tagged = tagged and is_item(value) and not isinstance(value, dict)
        return data | {_ITEM_CLASS: f"{kind.__module__}:{kind.__qualname__}"} if is_tagged else data
    return str(value)


def context_of(request: Request) -> dict[str, Any]:
    """Take it before the callback, which may change what it is passed."""
    passed = {"cb_kwargs": request.cb_kwargs.copy(), "meta": request.meta.copy()}
    is_flat = _SCALARS.issuperset(map(type, (*request.cb_kwargs.values(), *request.meta.values())))
    return passed if is_flat else {name: plain(_own(v) if name == "meta" else v, True) for name, v in passed.items()}


def _own(meta: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in meta.items() if not str(name).startswith(_OF_THE_ENGINE)}


def for_keeping(context: dict[str, Any], headers: Mapping[bytes, list[bytes]]) -> dict[str, Any]:
    kept = {
        name.decode("latin-1"): lines[-1].decode("latin-1")
        for name, lines in headers.items()
        if lines and name not in _NOT_KEPT and not is_secret_name(name.decode("latin-1"))
    }
    return _without_secrets(context | {"meta": _own(context["meta"])}) | {"headers": kept}


def _without_secrets(data: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _without_secrets(value) if isinstance(value, dict) else None if _is_a_secret(name, value) else value
        for name, value in data.items()
    }


def _is_a_secret(name: str, value: Any) -> bool:
    return isinstance(value, str | list) and (is_secret_name(name) or name.lower() in ("cookie", "cookies", "proxy"))


def request_for(spider: Spider, callback: str, address: Address, context: Mapping[str, Any]) -> Request:
    """Raises LookupError if the spider no longer has the callback."""
    method = getattr(spider, "_callback" if callback.startswith("rule ") else callback, None)
    if not callable(method):
        raise LookupError(f"the spider has no callback {callback!r}")
    headers = dict(context.get("headers", {})) | ({"Content-Type": address.content_type} if address.body else {})
    meta = _revived(context.get("meta", {})) | {"dont_cache": True}
    cb_kwargs = _revived(context.get("cb_kwargs", {}))
    return Request(
        address.url, method, address.method, headers, address.body, meta=meta, dont_filter=True, cb_kwargs=cb_kwargs
    )


def _revived(value: Any) -> Any:
    if isinstance(value, list):
        return [_revived(entry) for entry in value]
    if not isinstance(value, dict):
        return value
    fields = {name: _revived(entry) for name, entry in value.items() if name != _ITEM_CLASS}
    kind = resolve_name(value[_ITEM_CLASS]) if _ITEM_CLASS in value else dict
    return kind(**fields) if ItemAdapter.is_item_class(kind) else fields
