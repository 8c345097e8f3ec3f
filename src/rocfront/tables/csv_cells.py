"""Escaping text for CSV output, so that a spreadsheet neither splits a cell nor runs it as a formula."""

from typing import Any

import pyarrow.compute as pc

_FORMULA = r"(?s)^(\s*[=@+-].|[\t\r])"
_NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+|%)?$"
_BREAKS_A_CELL = '[",;\t\r\n]'


def escaped(texts: Any) -> Any:
    """Arrow text with an apostrophe before any formula, and in quotes where it holds a delimiter or a line end."""
    is_formula = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER))
    texts = pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)

    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, _BREAKS_A_CELL), quoted, texts)
