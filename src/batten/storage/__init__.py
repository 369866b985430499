"""Models as plain data: a zip of one JSON document and NumPy arrays. A file never runs code."""

from batten.storage.archive import load, save
from batten.storage.atomic import replacing
from batten.storage.catalogue import CLASSES, VERSION, register
from batten.storage.soundness import is_sound

__all__ = ["CLASSES", "VERSION", "is_sound", "load", "register", "replacing", "save"]
