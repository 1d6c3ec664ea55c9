"""This package keeps secrets out of what is stored, logged, reported or sent to a model.

Two rules bound it. The store keeps a key in an address or a body, since a download needs it. And what the spider
extracts is its data, however secret it looks.
"""

from .addresses import mask, mask_the_record
from .context import secrets_in_context, without_secrets
from .evidence import PageCleaner, removable_from, secrets_in_evidence, secrets_in_snapshot
from .hiding import Secrets
from .looks import MASK, is_secret_name

__all__ = [
    "MASK",
    "PageCleaner",
    "Secrets",
    "is_secret_name",
    "mask",
    "mask_the_record",
    "removable_from",
    "secrets_in_context",
    "secrets_in_evidence",
    "secrets_in_snapshot",
    "without_secrets",
]
