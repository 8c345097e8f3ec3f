"""An alarm in SQL: each row looks back, by windows, at the earlier rows of its series."""

from rocfront.core.deciding.alarm_timing import AlarmTiming
from rocfront.core.ground import sql
from rocfront.core.ground.sql_times import IsoText
from rocfront.model.saved_model import SavedModel
from rocfront.tables.numbers import missing_words
from rocfront.tables.options import missing_spellings

_SECONDS, _SERIES = "rocfront: seconds", "rocfront: series"
_RESTARTS, _RUN, _ACTIVE = "rocfront: restarts", "rocfront: run", "rocfront: active"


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


def raised(timing: AlarmTiming, margin: str, place: str) -> tuple[list[sql.Computed], str]:
    """Any steps that an on-delay takes, and then the SQL that is 1 where an alarm is raised."""
    seconds, series = sql.field(_SECONDS), sql.field(_SERIES)
    steps, is_active = [], sql.case([(f"{margin} > 0", "1")], "0")
    if timing.on_delay:
        # Each row that is not flagged, or that follows a break, starts a new run.
        in_order = f"PARTITION BY {series} ORDER BY {seconds} NULLS FIRST, {place} NULLS FIRST"
        follows_a_break = f"{seconds} - LAG({seconds}) OVER ({in_order}) > {sql.double(timing.longest_step)}"
        restarts = sql.case([(follows_a_break, "1")], f"1 - {is_active}")
        run = f"SUM({sql.field(_RESTARTS)}) OVER ({in_order} ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)"
        flagged_at = sql.case([(f"{margin} > 0", seconds)], "NULL")
        began = f"MIN({flagged_at}) OVER (PARTITION BY {series}, {sql.field(_RUN)})"
        has_lasted = f"{flagged_at} - {began} >= {sql.double(timing.shortest_run)}"
        values = {_RESTARTS: restarts, _RUN: run, _ACTIVE: sql.case([(has_lasted, "1")], "0")}
        steps = [sql.Computed({name: value}) for name, value in values.items()]
        is_active = sql.field(_ACTIVE)

    last = f"LAG({seconds}) OVER (PARTITION BY {series}, {is_active} ORDER BY {seconds}, {place})"
    return steps, sql.case([(f"{seconds} - {last} <= {sql.double(timing.longest_held_off)}", "0")], is_active)
