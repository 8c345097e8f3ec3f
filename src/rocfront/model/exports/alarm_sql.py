"""An alarm in SQL: each flagged row looks back, by a window, at the last flagged row of its series."""

from rocfront.core.deciding.limit import TIME_SLACK
from rocfront.core.ground import sql
from rocfront.model.saved_model import SavedModel
from rocfront.tables.numbers import missing_words
from rocfront.tables.options import missing_spellings

_SECONDS, _SERIES = "rocfront: seconds", "rocfront: series"


def cleaned(model: SavedModel) -> dict[str, str]:
    """The SQL of each row's time and series, by name. There is none if the rule raises no alarms."""
    calendar = model.calendar
    if calendar is None:
        return {}
    cell = model.sql_cell(calendar.name)
    text = f"TRIM(CAST({cell} AS TEXT))"
    if calendar.has_dates:
        seconds = sql.case([(_is_iso(text), _seconds(text))], sql.failure(text))
    else:
        seconds = f"{sql.double(calendar.unit)} * CAST({cell} AS DOUBLE PRECISION)"
    is_missing = sql.among(sql.as_level(cell), missing_words(missing_spellings(calendar.name, model.na)))
    series = "''" if model.series is None else sql.as_level(model.sql_cell(model.series))
    return {_SECONDS: sql.case([(is_missing, "NULL")], seconds), _SERIES: series}


def raised(model: SavedModel, margin: str, place: str) -> str:
    """The SQL that is 1 where an alarm is raised: at a flagged row with no other within the hold-off before it."""
    seconds, hold_off = sql.field(_SECONDS), model.objective.restored().hold_off or 0.0
    is_flagged = sql.case([(f"{margin} > 0", "1")], "0")
    last = f"LAG({seconds}) OVER (PARTITION BY {sql.field(_SERIES)}, {is_flagged} ORDER BY {seconds}, {place})"
    return sql.case([(f"{seconds} - {last} <= {sql.double(hold_off + TIME_SLACK)}", "0")], is_flagged)


def _is_iso(text: str) -> str:
    """Whether text is an ISO date, perhaps with a 24-hour time, as every engine writes its timestamps."""
    return f"({text} LIKE '____-__-__' OR {text} LIKE '____-__-_____:__%') AND LOWER({text}) NOT LIKE '%m%'"


def _seconds(text: str) -> str:
    """The seconds in UTC since a fixed day, by arithmetic, since the engines share no function for dates."""

    def number(digits: str) -> str:
        return f"CAST('0' || {digits} AS DOUBLE PRECISION)"

    def part(start: int, length: int) -> str:
        return f"CAST('0' || SUBSTR({text}, {start}, {length}) AS BIGINT)"

    # Years start in March, so that a leap day is the last.
    month = f"(({part(6, 2)} + 9) % 12)"
    year = f"({part(1, 4)} - CASE WHEN {part(6, 2)} < 3 THEN 1 ELSE 0 END)"
    leap_days = f"{sql.quotient(year, 4)} - {sql.quotient(year, 100)} + {sql.quotient(year, 400)}"
    days = f"365 * ({year} - 1970) + {leap_days} + {sql.quotient(f'153 * {month} + 2', 5)} + {part(9, 2)}"

    after_minutes = f"LTRIM(SUBSTR({text}, 17), ':')"
    zone = f"LTRIM({after_minutes}, '0123456789.')"
    second = number(f"SUBSTR({after_minutes}, 1, LENGTH({after_minutes}) - LENGTH({zone}))")
    offset = f"REPLACE(LTRIM({zone}, ' UTCGMZutcgmz'), ':', '')"
    sign = sql.case([(f"{offset} LIKE '-%'", "-1")], "1")
    ahead = f"{sign} * (3600 * {number(f'SUBSTR({offset}, 2, 2)')} + 60 * {number(f'SUBSTR({offset}, 4, 2)')})"
    return f"86400 * ({days}) + 3600 * {part(12, 2)} + 60 * {part(15, 2)} + {second} - {ahead}"
