"""Numbers and missing values as people write them.

Everything that depends on a file's dialect ends here: a column leaves as floats, or as trimmed text in which
any numbers are written plainly.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Bools, Floats

MISSING = (
    "", "?", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "\\n", "<na>",
    "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?",
)  # fmt: skip
"""Missing in any column, in any case."""
MISSING_NUMBERS = (
    "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..",
    "none", "nil", "missing", "unknown", "n.d.", "nd", "(blank)", "undefined",
)  # fmt: skip
"""Missing among numbers, but a level like any other among words."""

_PLAIN = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_BOUND = "[<>≤≥]=?"
_UNIT = "[a-zA-Zµμ°Ω][a-zA-Zµμ°Ω²³/%.]{0,11}[23]?"
_CURRENCY = "[$€£¥₹₩₽¢]|R\\$|US\\$|USD|EUR|GBP|CHF|JPY"
_SAME_CURRENCY = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥"}
PERCENT = "%"
SUFFIXES = ("", "k", "m", "b")
ABBREVIATED = "K, M or B"
"""The unit of a column such as 850K and 1.2M."""
DURATION = (
    r"^(?:(?P<days>-?\d+) days?,? \+?)?(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
    r" ?(?:(?P<half>[aApP])\.?[mM]\.?)?$"
)
"""A duration, as Python and pandas write it, or a time of day. Either is read as seconds."""
WHOLE_DAYS = r"^(-?\d+) days?$"
"""How pandas writes durations that are all whole days. Anywhere else, this is a number with a unit."""
AS_SECONDS = "h:mm:ss"
"""Among a column's units, this says that some of its numbers were written as durations or times of day."""
_ABBREVIATED_MONEY = rf"^(?:{_CURRENCY}) ?([\d.,]+ ?[kKmMbB])$"
_CELLS_TO_KNOW_NUMBERS = 300
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_GROUPERS = _SPACES + "'\N{RIGHT SINGLE QUOTATION MARK}"
# Rewrites that leave a sign, digits with their marks, and perhaps a percent sign.
_STRIP_FORMATTING = [
    (r'^="(.*)"$|^\x27(.*?)\x27?$', r"\1\2"),
    ("^[\N{MINUS SIGN}\N{EN DASH}]", "-"),
    (f"^(?:{_CURRENCY})[{_SPACES}]*-$|^-[{_SPACES}]*(?:{_CURRENCY})$", "0"),  # An accountant's zero.
    (f"^([(+-]?)[{_SPACES}]*(?:{_CURRENCY})[{_SPACES}]*", r"\1"),
    (f"[{_SPACES}]*(?:{_CURRENCY})(\\)?)$", r"\1"),
    (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
    (f"[{_SPACES}]+%$", "%"),
]


def _measurement(number: str, space: str) -> str:
    """A number with perhaps a bound before it and a unit after it, such as <0.01 or 70.3 kg."""
    return rf"^(?P<bound>(?:{_BOUND})?)\s*(?P<number>{number})(?:{space}(?P<unit>{_UNIT}))?$"


_AS_WRITTEN = _measurement(r"[+-]?[\d.,]*\d", r"\s*")
_AS_TYPED = _measurement(_PLAIN, " ")
PLAIN_MEASUREMENT = _measurement(_PLAIN, r"\s*")
"""The pattern for exported scorers, whose cells have decimal points but have not been through ``typed``."""


def _pattern(mark: str) -> str:
    point, group = re.escape(mark), "[" + ("," if mark == "." else ".") + _GROUPERS + "]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+" + (r"|[1-9]\d?(,\d\d)+,\d{3})" if mark == "." else ")")
    return rf"^[+-]?(({whole}({point}\d*)?|{point}\d+)([eE][+-]?\d+|%)?|(?i:inf|infinity))$"


_PATTERNS = {mark: _pattern(mark) for mark in ".,"}


class CellError(Exception):
    """A cell that cannot be read. The source, which knows where ``row`` is, turns it into a message."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def flags(condition: Any) -> Bools:
    """An Arrow array of booleans as a NumPy mask, with False for null."""
    return condition.fill_null(False).to_numpy(zero_copy_only=False)


def matches(cells: Any, pattern: str) -> Bools:
    """Which cells of Arrow text contain a match of an RE2 pattern. A null cell does not."""
    return flags(pc.match_substring_regex(cells, pattern))


def empty_cells(column: Any) -> Bools:
    """Which cells of a raw column are empty: null among floats, or only spaces among text."""
    if pa.types.is_floating(column.type):
        return flags(column.is_null())
    return flags(pc.equal(pc.utf8_trim_whitespace(column), ""))


def missing_words(na: Sequence[str]) -> list[str]:
    """Every spelling of a missing value, in lower case: the standard ones and the user's ``na``."""
    return [*MISSING, *(spelling.strip().lower() for spelling in na)]


def missing_sentinels(na: Sequence[str]) -> list[float]:
    """The numeric sentinels, such as -999, among the user's spellings of a missing value."""
    return [float(spelling) for spelling in na if re.fullmatch(_PLAIN, spelling.strip())]


def differ_in_last_zeros(spellings: Collection[str]) -> bool:
    """Whether two spellings differ only in trailing zeros, as the diagnosis codes 250.10 and 250.1 do."""
    shortened = (cell.rstrip("0") for cell in spellings if cell.endswith("0") and "." in cell)
    return any(cell in spellings for cell in shortened)


def trimmed(cells: Any, na: Sequence[str] = ()) -> Any:
    """Strip the outer spaces from Arrow text, and make each spelling of a missing value null."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(missing_words(na))), None, cells)


@dataclass(frozen=True, eq=False)
class Readings:
    """Which of some trimmed cells are numbers with a decimal point, and which with a decimal comma."""

    bare: Any
    valid: dict[str, Bools]

    @classmethod
    def of(cls, cells: Any) -> "Readings":
        """Strip currency signs and the like from the cells, and test each under both decimal marks."""
        formatted = matches(cells, r"[^\d.,eE+-]|-$")
        if formatted.any():
            bare = cells.filter(formatted)
            if not pc.all(pc.string_is_ascii(bare)).as_py():
                bare = pc.replace_substring_regex(pc.utf8_normalize(bare, "NFKC"), "[\u200b-\u200f\ufeff]", "")
            for pattern, replacement in _STRIP_FORMATTING:
                bare = pc.replace_substring_regex(bare, pattern, replacement)
            cells = pc.replace_with_mask(cells, pa.array(formatted), bare)
        return cls(cells, {mark: matches(cells, _PATTERNS[mark]) for mark in ".,"})

    def __getitem__(self, rows: slice) -> "Readings":
        return Readings(self.bare[rows], {mark: valid[rows] for mark, valid in self.valid.items()})

    @property
    def numeric(self) -> Bools:
        """Which cells are numbers under either decimal mark."""
        return self.valid["."] | self.valid[","]

    def mark(self) -> str | None:
        """The decimal mark of most of the cells that can be read with only one; None if there is no such cell."""
        points = np.sum(self.valid["."] & ~self.valid[","])
        commas = np.sum(self.valid[","] & ~self.valid["."])
        if not points and not commas:
            return None
        return "." if points >= commas else ","

    def doubtful(self, mark: str) -> Bools:
        """Which cells contain ``mark`` where it could be a decimal or a thousands mark, as in 1,234."""
        return self.valid["."] & self.valid[","] & flags(pc.match_substring(self.bare, mark))

    def plain(self, mark: str) -> Any:
        """The cells as Python would write them, given their decimal ``mark``. Only valid cells give a number."""
        cells = pc.replace_substring_regex(self.bare, f"[{',' if mark == '.' else '.'}{_GROUPERS}]", "")
        return pc.replace_substring(pc.replace_substring(cells, ",", "."), "%", "e-2")


def missing_values_are_empty(columns: Iterable[Any]) -> bool | None:
    """Whether raw columns write a missing value as an empty cell, and not as NA; None if they do not show which.

    If they do, their NA may be a level, such as North America. NA among numbers can only be a missing value.
    """
    has_empty_cells = False
    for column in columns:
        if not pa.types.is_floating(column.type) and flags(pc.equal(pc.utf8_trim_whitespace(column), "NA")).any():
            filled = trimmed(column).drop_null()[:_CELLS_TO_KNOW_NUMBERS]
            if 2 * Readings.of(filled).numeric.sum() > len(filled):
                return False
        empty = empty_cells(column)
        has_empty_cells |= bool(empty.any() and not empty.all())
    return True if has_empty_cells else None


@dataclass(frozen=True)
class NumberStyle:
    """What is known of a column's decimal mark: ``mark`` for sure, or else what the rest of the file suggests."""

    mark: str | None = None
    file_mark: str | None = None
    delimiter: str | None = None
    usual: str | None = None
    """The training table's decimal mark, which is used where the cells are ambiguous."""

    def settle(self, readings: Readings, cells: Any, *, strict: bool) -> str:
        """The decimal mark to read these cells with. If it is ambiguous: an error when ``strict``, or else a point."""
        mark = self.mark or readings.mark() or self.file_mark
        if mark:
            return mark
        doubtful = readings.doubtful(",")
        if self.usual and (doubtful.any() or self.delimiter == ";"):
            return self.usual
        # Between commas, "1,234" beside 567 or with a dollar sign is a thousand. Between semicolons, "1.234" may be.
        if self.delimiter == "," and ((readings.numeric & ~doubtful).any() or matches(cells, "[$£]").any()):
            return "."
        if self.delimiter == ";":
            doubtful = doubtful | readings.doubtful(".")
        if strict and doubtful.any():
            row = int(np.argmax(doubtful))
            problem = f"{cells[row].as_py()!r} may have a decimal mark or a thousands mark"
            raise CellError(row, f"{problem}. Pass --decimal point or --decimal comma")
        return "."


def typed(cells: Any, style: NumberStyle) -> tuple[Any, bool]:
    """Trimmed text as floats if it is all numbers, or else as text; and whether any spelling has changed.

    A number with a bound or a unit stays text, with the number in it written plainly.
    """
    if matches(cells, r"^\d{4}-\d\d-\d\d").sum() == len(cells) - cells.null_count > 0:  # Dates need no closer look.
        return cells, False
    if matches(cells, _ABBREVIATED_MONEY).any():
        return typed(pc.replace_substring_regex(cells, _ABBREVIATED_MONEY, r"\1"), style)[0], True
    if not matches(cells, r"^[<>≤≥]|^[+-]?[\d.,]+\s*[^\d.,\s]").any():
        return _typed(cells, style)
    is_duration = matches(cells, DURATION)
    if is_duration.any():
        seconds = pc.replace_with_mask(cells, pa.array(is_duration), _in_seconds(cells.filter(is_duration)))
        return _typed(seconds, NumberStyle("."))[0], True

    measured = pc.extract_regex(cells, _AS_WRITTEN)
    is_measurement = flags(measured.is_valid()) & matches(cells, "^[<>≤≥]|[a-zA-Zµμ°Ω]")
    if is_measurement.any():
        is_measurement &= ~Readings.of(cells).numeric  # An exponent or a currency is no unit.
    if not is_measurement.any():
        return _typed(cells, style)

    try:
        bare = _typed(pc.if_else(is_measurement, measured.field("number"), cells), style)[0].cast(pa.string())
    except CellError:  # These may be identifiers, and no numbers at all.
        return _typed(cells, style)
    number = pc.binary_join_element_wise(measured.field("bound"), bare, "")
    written = pc.utf8_rtrim_whitespace(pc.binary_join_element_wise(number, measured.field("unit"), " "))
    rewritten = pc.if_else(is_measurement, written, bare)
    return rewritten, not rewritten.equals(cells)


def _in_seconds(durations: Any) -> Any:
    """The seconds of each ``DURATION``, as text."""
    *numbers, half = pc.extract_regex(durations, DURATION).flatten()
    days, hours, minutes, seconds = (
        pc.if_else(pc.equal(field, ""), "0", field).cast(pa.float64()).to_numpy() for field in numbers
    )
    hours = np.where(matches(half, "."), hours % 12 + 12 * matches(half, "[pP]"), hours)
    return pa.array(3600 * (24 * days + hours) + 60 * minutes + seconds).cast(pa.string())


def _typed(cells: Any, style: NumberStyle) -> tuple[Any, bool]:
    """Trimmed text as floats if it is all numbers, else as text with plain numbers; and whether it has changed."""
    if not matches(cells, r"\d|^(?i:[+-]?inf)").any():
        return cells, False
    readings = Readings.of(cells)
    if not readings.numeric.any():
        return cells, False
    words = flags(cells.is_valid()) & ~flags(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING_NUMBERS)))
    mostly_numbers = 2 * readings.numeric.sum() > words.sum()
    mark = style.settle(readings, cells, strict=bool(mostly_numbers))
    valid = readings.valid[mark]
    other = readings.numeric & ~valid
    if mostly_numbers and other.any():
        row, name = int(np.argmax(other)), "point" if mark == "." else "comma"
        raise CellError(
            row,
            f"{cells[row].as_py()!r} is not a number with a decimal {name}, as this column is read. "
            "Correct it, or pass --decimal or --categorical",
        )
    if (words & ~valid).any():
        rewritten = pc.if_else(valid, readings.plain(mark), cells)
        return rewritten, not rewritten.equals(cells)
    return pc.if_else(valid, readings.plain(mark), None).cast(pa.float64()), True


def as_floats(column: Any, *, booleans: bool = False, dressed: bool = True) -> tuple[Floats, Bools | None]:
    """A typed column's numbers, with NaN for missing values and stray words; and a mask of the stray words, or None.

    With ``dressed``, bounds and units are dropped: "<0.01" is 0.01 and "70.3 kg" is 70.3.
    """
    if pa.types.is_floating(column.type):
        return column.to_numpy(zero_copy_only=False), None
    if column.null_count == len(column):
        return np.full(len(column), np.nan), None
    lower = pc.utf8_lower(column)
    if booleans:
        lower = pc.replace_substring_regex(pc.replace_substring_regex(lower, "^(true|yes)$", "1"), "^(false|no)$", "0")
    if dressed and matches(lower, r"^[<>≤≥]|\d ").any():
        lower = pc.replace_substring_regex(lower, f"(?i){_AS_TYPED}", r"\2")
    numbers = pc.match_substring_regex(lower, f"^{_PLAIN}$")
    values = pc.if_else(numbers, lower, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
    values = np.where(np.isinf(values), np.nan, values)
    stray = np.isnan(values) & flags(lower.is_valid()) & ~flags(pc.is_in(lower, pa.array([*MISSING_NUMBERS, "na"])))
    return values, stray if stray.any() else None


def bounds_and_units(column: Any) -> tuple[int, set[str]]:
    """Count the bounds, such as <0.01, in a typed column of text, and collect its units, with "" for none."""
    parts = pc.extract_regex(column, _AS_TYPED).drop_null()
    bounds = int(np.count_nonzero(flags(pc.not_equal(parts.field("bound"), ""))))
    return bounds, set(map(unit_key, pc.unique(parts.field("unit")).to_pylist()))


def multipliers(column: Any) -> Floats:
    """The factor that each cell's suffix K, M or B stands for in a typed column, or 1 if it has none."""
    if pa.types.is_floating(column.type):
        return np.ones(len(column))
    suffixes = pc.utf8_lower(pc.struct_field(pc.extract_regex(column, _AS_TYPED), "unit"))
    return 1000.0 ** pc.index_in(suffixes, pa.array(SUFFIXES)).fill_null(0).to_numpy()


def unit_key(unit: str) -> str:
    """Normalise a unit for comparison: in lower case, in the singular, and with one way to write micro."""
    if re.fullmatch("M(W|Wh|V|Hz|Pa|J)", unit):  # Mega, where milli is as likely.
        return unit
    key = unit.lower().rstrip(".").replace("\N{MICRO SIGN}", "u").replace("\N{GREEK SMALL LETTER MU}", "u")
    return key.removesuffix("s") if len(key) > 2 and key.isalpha() else key


def written_signs(cells: Any) -> set[str]:
    """The currencies and percent signs of the numbers among some trimmed cells, which ``typed`` takes off.

    "" stands for a bare number other than 0.
    """
    if not matches(cells, r"[^\d.,eE+-]").any():
        return {""}

    nonzero = cells.filter(matches(cells, r"[^0.,]"))
    shapes = pc.unique(pc.replace_substring_regex(pc.utf8_normalize(nonzero, "NFKC"), r"\d([\d.,' ]*\d)?", "1"))
    numbers = shapes.filter(Readings.of(shapes).numeric).to_pylist()
    signs = (re.search(f"{_CURRENCY}|%|$", number) for number in numbers)
    durations = {AS_SECONDS} if matches(cells, DURATION).any() else set()
    return {_SAME_CURRENCY.get(sign[0], sign[0]) for sign in signs if sign} | durations
