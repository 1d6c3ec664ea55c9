"""This module writes a diff in a file's own bytes, since `git apply` compares those."""

from __future__ import annotations

import difflib
import io
import os


def diff_of(name: str, old: bytes | None, new: bytes | None) -> bytes:
    """Returns the diff of one file. None stands for a file that isn't there."""
    path = os.fsencode(name) + b"\t" * (" " in name)
    before, after = (b"/dev/null" if own is None else side + path for side, own in ((b"a/", old), (b"b/", new)))
    then, now = (io.BytesIO(own or b"").readlines() for own in (old, new))
    lines = difflib.diff_bytes(difflib.unified_diff, then, now, before, after)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
