"""Pickles that do not depend on where our classes live.

A pickle names only public classes, as ``rocfront.Name``. The inner objects that those hold are written as plain
dicts, each with a tag. Tags and field names are part of the stored format.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import Struct, structs

from rocfront._version import __version__
from rocfront.core.ground.errors import InputError

Class = TypeVar("Class", bound=type)

FORMAT_VERSION = 4
"""The version of the stored format, for model files and pickles alike."""

_TAG = "rocfront:"
_CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


def require_known(version: int, name: str) -> None:
    """Refuse a model file or pickle whose format version is newer than this release reads."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {version}, and rocfront {__version__} reads up to {FORMAT_VERSION}. "
            "It was written by a newer release: upgrade rocfront."
        )


def public(cls: Class) -> Class:
    """A class decorator that makes pickles and reprs name the class as ``rocfront.Name``."""
    cls.__module__ = "rocfront"
    return cls


def stored(tag: str) -> Callable[[Class], Class]:
    """A class decorator that lets pickled estimators hold the class's objects, as dicts of fields under ``tag``."""

    def register(cls: Class) -> Class:
        _CLASSES[tag], _TAGS[cls] = cls, tag
        return cls

    return register


def packed(value: Any) -> Any:
    """``value`` with each stored object in it replaced by a tagged dict. Anything else is left to pickle."""
    if type(value) in _TAGS:
        fields = structs.asdict(value) if isinstance(value, Struct) else vars(value)
        return {_TAG: _TAGS[type(value)], **packed(fields)}

    return _each(packed, value)


def unpacked(value: Any) -> Any:
    """Rebuild the objects that ``packed`` replaced by tagged dicts."""
    fields = _each(unpacked, value)
    if type(fields) is not dict or _TAG not in fields:
        return fields

    cls = _CLASSES[fields.pop(_TAG)]
    if issubclass(cls, Struct):
        return cls(**fields)

    restored: object = object.__new__(cls)
    vars(restored).update(fields)
    return restored


def _each(function: Callable[[Any], Any], value: Any) -> Any:
    if type(value) is dict:
        return {key: function(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(function, value))
    return value
