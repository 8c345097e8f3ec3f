"""The model file: versioned JSON, never a pickle."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rocfront._version import __version__
from rocfront.core.ground.errors import InputError
from rocfront.core.scores.forms import FORMS
from rocfront.core.scores.scorer import Scorer
from rocfront.model.schema import SavedModel

FORMAT = "rocfront-model"
VERSION = 2
MOST_BYTES = 512 * 2**20


class _Header(msgspec.Struct):
    format: str
    version: int
    written_by: str = ""


class _File(_Header, kw_only=True):
    model: SavedModel


class _Unread(_Header, kw_only=True):
    model: dict[str, Any]


def _from_version_1(model: dict[str, Any]) -> dict[str, Any]:
    """Version 1 kept its threshold in the score's intercept."""
    return model | {"decision": {"kind": "threshold", "value": 0.0}}


_MIGRATIONS = {1: _from_version_1}
"""From each older version to the next."""


def to_json(value: object) -> bytes:
    """Indented JSON, with every float at full precision."""
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=plain), indent=1) + b"\n"


def model_bytes(model: SavedModel) -> bytes:
    content = to_json(_File(FORMAT, VERSION, f"rocfront {__version__}", model=model))
    _decode(content, "The model")  # Never write what could not be opened.
    return content


def read_model(path: Path) -> SavedModel:
    size = path.stat().st_size
    if size > MOST_BYTES:
        raise InputError(f"{path} has {size:,} bytes; a model file may have {MOST_BYTES:,}. Is it the right file?")
    return _decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"), str(path))


def _decode(content: bytes, name: str) -> SavedModel:
    try:
        header = msgspec.json.decode(content, type=_Header)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if FORMAT.encode() in content[:200]:
            raise InputError(f"{name} is cut off or damaged ({error}). Restore it, or fit again.") from None
        header = _Header("", 0)
    if header.format != FORMAT:
        raise InputError(f"{name} is not a rocfront model file. `rocfront fit DATA --out MODEL.json` writes one.")
    if header.version > VERSION:
        raise InputError(
            f"{name} has format version {header.version}, and rocfront {__version__} reads up to {VERSION}. "
            "It was written by a newer release: upgrade rocfront."
        )
    try:
        if header.version < 1:
            raise ValueError(f"there is no format version {header.version}")
        model = msgspec.json.decode(content, type=_Unread).model
        for version in range(header.version, VERSION):
            model = _MIGRATIONS[version](model)
        return msgspec.convert(model, SavedModel, dec_hook=_decoded)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(f"{name} is damaged: {error}. Restore it, or fit again.") from None


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise NotImplementedError(f"{type(value).__name__} is not plain data")


def _decoded(kind: Any, value: Any) -> Any:
    """The two types that JSON has no word for: a score in any of its forms, and an array."""
    if kind is Scorer:
        tag = value.get("form") if isinstance(value, dict) else None
        if not isinstance(tag, str) or tag not in FORMS:
            raise ValueError(f"there is no form of score {tag!r}")
        return msgspec.convert(value, FORMS[tag], dec_hook=_decoded)

    array = np.array(value)
    if array.dtype.kind not in "if" or not np.isfinite(array).all():
        raise ValueError("expected an array of finite numbers")
    return array.astype(np.float64)
