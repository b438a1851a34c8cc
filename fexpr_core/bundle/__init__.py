"""The bundle: what it holds, and its file."""

from .archive import pack, unpack
from .contents import Contents, Provenance

__all__ = ["Contents", "Provenance", "pack", "unpack"]
