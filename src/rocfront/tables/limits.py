"""Sizes well above real use, beyond which a table is refused at once. docs/tables.md lists them."""

from rocfront.core.ground.errors import InputError

MOST_COLUMNS = 50_000
MOST_FEATURES = 50_000
# A covariance takes the square of the fewer of rows and encoded columns.
MOST_RANK = 5_000
MOST_CELL_CHARACTERS = 1_000_000
MOST_LIST_LENGTH = 4096
# Alarms hold every row's time and score in memory.
MOST_READINGS = 20_000_000
# Past these, the rarest are pooled or passed over.
MOST_NAMED_LEVELS = 200_000
MOST_PAIRS_OF_COLUMNS = 36
MOST_PAIRS_OF_LEVELS = 200_000
MOST_WORDS = 50_000
MOST_PAIRS_OF_WORDS = 100_000
MOST_WORDS_A_CELL = 1000
MOST_SPARSE_COLUMNS = 200_000
MOST_LINE_BYTES = 16 * 2**20
MOST_UNPACKED_BYTES = 2**30
MOST_SHEET_CELLS = 50_000_000
# The cells that records leave empty take no room in their file, and do in a table.
MOST_ABSENT_FIELDS = 30_000_000


def check(size: int, limit: int, what: str, way_out: str) -> None:
    """Refuse a size above its limit. The message is ``what``, with the size at its ``{}``, and then ``way_out``."""
    if size > limit:
        raise InputError(f"{what.replace('{}', f'{size:,}')}; the limit is {limit:,}. {way_out}")
