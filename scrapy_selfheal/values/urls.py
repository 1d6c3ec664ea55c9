"""This module tells that two URLs are of one picture, from another host or in another size."""

from __future__ import annotations

import re

from .text import fold

_PICTURE = re.compile(r"([^/=?&]{1,200})\.(?:jpe?g|png|webp|gif|avif)\b", re.IGNORECASE)
# Image services often leave the extension out, and put the size in the path before the name.
_SERVED_PICTURE = re.compile(r"/(?:images?|img|photos?|media)/[^?]*/([^/?.]{12,200})(?:\?|$)")
_SIZE = re.compile(r"(?:[-_](?:\d{2,4}x\d{2,4}|scaled|thumb\w*|small|medium|large|\d{3,4}w)|@\dx|\.\w{3,4})+$")
_TELLING = 11  # letters, a digit counting as two and a bit


def picture_name(url: str) -> str:
    """The part of the file name that its other sizes share, if that is long enough to identify it."""
    url = re.sub("(?i)%2f", "/", url)  # one address may be a parameter of another
    names = _PICTURE.findall(url) or _SERVED_PICTURE.findall(url)
    name = _SIZE.sub("", names[-1]) if names else ""
    return name if len(fold(name)) + 1.2 * sum(map(str.isdigit, name)) >= _TELLING else ""


def same_picture(found: str, known: str) -> bool:
    ours, theirs = picture_name(found), picture_name(known)
    if not ours or not theirs:
        return bool(_PICTURE.search(known)) and found.partition("?")[0] == known.partition("?")[0] != known
    return ours.startswith(theirs) or theirs.startswith(ours)
