"""This module runs the action that the command line names, and prints its result."""

from __future__ import annotations

import gc
import io
import json
import os
import re
import sys
from importlib import import_module

from ..crawl.settings import SettingError
from ..store.database import StoreError
from .context import CommandError, Context, Result

_EXTRAS = {"mcp": "mcp", "web_poet": "poet"}
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)")


def dispatch(context: Context) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # under cron, the locale may be ASCII
    module, _, function = context.given.run.partition(":")
    try:
        action = getattr(import_module(f".{module}", __package__), function)
        gc.freeze()
        gc.enable()
        result: Result = action(context)
    except (CommandError, SettingError, OSError) as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return _fail("it was interrupted")
    except StoreError as error:
        return _fail(f"can't use the store: {error}")
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        return _fail(f"this needs the `{_EXTRAS[error.name]}` extra of scrapy-selfheal, which is not installed")
    text = json.dumps(result.data, indent=1, default=str) if context.given.json else _inert("\n".join(result.lines))
    try:
        if text:
            print(text, flush=True)
    except BrokenPipeError:  # as under `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1 if result.needs_a_person else 2 * result.could_not_tell


def _fail(message: str) -> int:
    print(_inert(f"scrapy selfheal: {message}"), file=sys.stderr)
    return 2


def _inert(text: str) -> str:
    """A page's text must not steer the terminal."""
    return _CONTROLS.sub("\ufffd", text)
