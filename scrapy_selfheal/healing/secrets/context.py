"""This module finds the secrets in a request's context: its meta, its callback's arguments and its headers."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from .hiding import Secrets, texts_in
from .looks import is_opaque, is_secret_name, is_token_name

_LOGIN = ("http_user", "http_pass")
_ALL_SECRET = re.compile(r"cookies?$|prox(?:y|ies)$|credentials?$|^auth$|^storage_state$", re.IGNORECASE)
_PASSWORD = re.compile(r"(?:pass|passwd|passphrase|pwd|_token)$", re.IGNORECASE)
_WITH_A_PASSWORD = re.compile(r"://[^/@\s:]*:([^/@\s]+)@")
_STEPS = ("playwright_page_methods", "actions")  # for a browser: scrapy-playwright's, and Zyte API's
_SECRET_FIELD = re.compile(
    r"passw|passphrase|passcode|pwd|secret|token|api.?key|card.?n|(?<![a-z])(?:pass|pw|pin|otp|totp|cv[vc])(?![a-z])",
    re.IGNORECASE,
)
_TYPING = frozenset({"fill", "type", "press_sequentially"})
_QUOTED = re.compile(r"""(?<=["'` ])[^"'`\s]+(?=["'`])""")


def without_secrets(context: Mapping[str, Any], fields: Collection[str] = ()) -> dict[str, Any]:
    """Returns the context as the store may hold it. `fields` are the items', which a spider may be passing on."""
    kept = {part: _cleaned(context[part], fields, []) for part in ("cb_kwargs", "meta") if part in context}
    if "meta" in kept:
        kept["meta"] = {name: value for name, value in kept["meta"].items() if name not in _LOGIN}
    if "headers" in context:
        kept["headers"] = {name: line for name, line in context["headers"].items() if not _is_a_key(name, line)}
    return dict(context) | kept


def secrets_in_context(context: Mapping[str, Any], fields: Collection[str] = ()) -> Secrets:
    """Returns the values that `without_secrets` leaves out, where they are surely secret."""
    found = [line.rpartition(" ")[2] for name, line in context.get("headers", {}).items() if _is_a_key(name, line)]
    for part in ("cb_kwargs", "meta"):
        _cleaned(context.get(part), fields, found)
    return Secrets(found)


def _is_a_key(header: str, line: str) -> bool:
    return is_secret_name(header) or is_opaque(line.rpartition(" ")[2])


def _cleaned(data: Any, fields: Collection[str], found: list[str]) -> Any:
    """Returns a copy with None for each secret, and adds the secrets to `found`."""
    if isinstance(data, list):
        named = [_named_value(entry) for entry in data]
        found += [value.rpartition(" ")[2] for value in named if value]
        return [_cleaned(entry, fields, found) for entry, value in zip(data, named, strict=True) if not value]
    if isinstance(data, str) and (password := _WITH_A_PASSWORD.search(data)):
        found.append(password[1])
        return data.replace(password[0], "://")
    if isinstance(data, str) and (token := data.removeprefix("Bearer ")) != data and is_opaque(token):
        found.append(token)
        return None
    if not isinstance(data, dict):
        return data
    kept: dict[str, Any] = {}
    for name, value in data.items():
        if name in _STEPS and (typed := [*_secrets_in_steps(value)]):
            found += typed
            kept[name] = []  # the other steps would try to sign in without it, which may lock the account
        elif name not in fields and _is_a_secret(str(name), value):
            if name in _LOGIN or is_token_name(name) or _PASSWORD.search(name):  # a "product_key" may be the page's own
                found += (text.removeprefix("Bearer ") for text in texts_in(value))
            elif _ALL_SECRET.search(name):
                found += filter(is_opaque, texts_in(value))
            _cleaned(value, fields, found)
            kept[name] = None
        else:
            kept[name] = _cleaned(value, fields, found)
    return kept


def _is_a_secret(name: str, value: Any) -> bool:
    if isinstance(value, dict):
        return bool(_ALL_SECRET.search(name))
    return isinstance(value, str | list) and bool(name in _LOGIN or is_secret_name(name) or _ALL_SECRET.search(name))


def _named_value(entry: Any) -> str:
    """Returns the secret in a header or a form's field that is listed as a name and a value."""
    if isinstance(entry, dict) and entry.keys() == {"name", "value"}:
        entry = [entry["name"], entry["value"]]
    if not isinstance(entry, list) or [*map(type, entry)] != [str, str]:
        return ""
    name, value = entry
    is_named = name.lower() in ("authorization", "cookie", "password")
    return value if is_named or (is_secret_name(name) and is_opaque(value.rpartition(" ")[2])) else ""


def _secrets_in_steps(steps: Any) -> Iterator[str]:
    """Yields what a browser is told to type into a secret field, and the secrets in its scripts and options."""
    for step in steps.values() if isinstance(steps, dict) else steps if isinstance(steps, list) else ():
        if not isinstance(step, dict):
            continue
        named, listed = step.get("kwargs", step), step.get("args", [])
        if not _TYPING.isdisjoint(value for value in step.values() if isinstance(value, str)):
            if _SECRET_FIELD.search(str(named.get("selector") or listed[:1])):
                yield from texts_in([listed[1:], named.get("value"), named.get("text")])
            continue
        found: list[str] = []
        _cleaned(step, (), found)
        scripts = (text for text in texts_in(step) if _SECRET_FIELD.search(text))
        yield from (*found, *(text for script in scripts for text in _QUOTED.findall(script) if is_opaque(text)))
