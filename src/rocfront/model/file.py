"""The model file: versioned JSON, never a pickle."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import structs

from rocfront._version import __version__
from rocfront.columns.column import Column
from rocfront.columns.kinds import COLUMN_KINDS
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.pickling import FORMAT_VERSION, require_known
from rocfront.core.scores.forms import FORMS
from rocfront.core.scores.scorer import Scorer
from rocfront.model.migrations import migrated
from rocfront.model.saved_model import SavedModel

FORMAT = "rocfront-model"
_FIRST_WITH_CHECKSUM = 3
MOST_BYTES = 512 * 2**20


class _Header(msgspec.Struct):
    format: str
    version: int
    written_by: str = ""


class _File(_Header, kw_only=True):
    checksum: str
    model: SavedModel


class _Unread(_Header, kw_only=True):
    checksum: Any = None
    model: dict[str, Any]


def to_json(value: object) -> bytes:
    """Indented JSON, with every float at full precision."""
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=_plain_array), indent=1) + b"\n"


def model_bytes(model: SavedModel) -> bytes:
    """The contents of a model's JSON file, checked by reading them back."""
    checksum = _checksum(to_plain(structs.replace(model, record=None)))
    content = to_json(_File(FORMAT, FORMAT_VERSION, f"rocfront {__version__}", checksum=checksum, model=model))
    _decode(content, "The model")  # Never write what could not be opened.
    return content


def read_model(path: Path) -> SavedModel:
    """Read a model file, migrating an older format. A damaged or oversized file is refused."""
    size = path.stat().st_size
    if size > MOST_BYTES:
        raise InputError(f"{path} has {size:,} bytes; a model file may have {MOST_BYTES:,}. Is it the right file?")
    return _decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"), str(path))


def is_as_written(path: Path) -> bool:
    """Whether a model file's layout and its own checksum show it to be as rocfront wrote them."""
    content = path.read_bytes()
    try:
        unread = msgspec.json.decode(content, type=_Unread)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return False
    has_its_layout = content == msgspec.json.format(content, indent=1) + b"\n"
    return has_its_layout and unread.checksum == _checksum(unread.model)


def _decode(content: bytes, name: str) -> SavedModel:
    try:
        header = msgspec.json.decode(content, type=_Header)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if FORMAT.encode() in content[:200]:
            raise InputError(f"{name} is cut off or damaged ({error}). Restore it, or fit again.") from None
        header = _Header("", 0)
    if header.format != FORMAT:
        raise InputError(f"{name} is not a rocfront model file. `rocfront fit DATA --out MODEL.json` writes one.")
    require_known(header.version, name)
    try:
        if header.version < 1:
            raise ValueError(f"there is no format version {header.version}")
        unread = msgspec.json.decode(content, type=_Unread)
        model = restored_model(unread.model, header.version)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(f"{name} is damaged: {error}. Restore it, or fit again.") from None

    is_intact = header.version < _FIRST_WITH_CHECKSUM or unread.checksum == _checksum(unread.model)
    return model if is_intact else model.as_edited()


def _checksum(model: dict[str, Any]) -> str:
    """The SHA-256 of all but a model's record. Spacing, the order of keys and the spelling of numbers do not count."""
    covered = msgspec.json.encode(model | {"record": None})
    numbers_alike = json.loads(covered, parse_int=_number, parse_float=_number)
    return hashlib.sha256(json.dumps(numbers_alike, sort_keys=True).encode()).hexdigest()


def _number(text: str) -> float:
    return float(text) + 0.0  # Adding 0.0 turns -0.0 into 0.0.


def restored_model(model: dict[str, Any], version: int) -> SavedModel:
    """Build a model from the plain data of this format or any earlier one."""
    require_known(version, "The model")
    try:
        current = migrated(model, version)
    except (KeyError, TypeError) as error:
        raise ValueError(f"it is no model of format {version} ({error!r})") from None
    return msgspec.convert(current, SavedModel, dec_hook=_decoded)


def to_plain(value: Any) -> Any:
    """Structs and arrays as dicts, lists, numbers and text."""
    return msgspec.to_builtins(value, enc_hook=_plain_array)


def _plain_array(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise NotImplementedError(f"{type(value).__name__} is not plain data")


def _decoded(kind: Any, value: Any) -> Any:
    """Decode the types that msgspec cannot: forms and columns, whose registries others may extend, and arrays."""
    if kind is Scorer:
        return _tagged(value, "form", FORMS, "score")
    if kind is Column:
        return _tagged(value, "kind", COLUMN_KINDS, "column")

    array = np.array(value)
    if array.dtype.kind not in "if" or not np.isfinite(array).all():
        raise ValueError("expected an array of finite numbers")
    return array.astype(np.float64)


def _tagged(value: Any, tag_field: str, classes: Mapping[str, type], noun: str) -> Any:
    tag = value.get(tag_field) if isinstance(value, dict) else None
    if not isinstance(tag, str) or tag not in classes:
        raise ValueError(f"there is no {tag_field} of {noun} {tag!r}")
    return msgspec.convert(value, classes[tag], dec_hook=_decoded)
