"""An alarm in SQL: each flagged row looks back, by a window, at the last flagged row of its series."""

from rocfront.core.deciding.limit import TIME_SLACK
from rocfront.core.ground import sql
from rocfront.core.ground.sql_times import IsoText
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
    if calendar.has_dates:
        time = IsoText(f"LOWER(TRIM(CAST({cell} AS TEXT)))")
        in_utc = f"{(time.utc_minutes * 60).value} + {time.second}"
        seconds = sql.case([(time.is_readable, in_utc)], sql.failure(time.text))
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
