"""The plan of a table of readings, in which the column of ``--group`` names machines and not clusters."""

from collections.abc import Collection, Mapping
from typing import Any, Self

from rocfront.core.ground.findings import Finding
from rocfront.infer.machines import machine_column, named_like_machines
from rocfront.infer.plan import TablePlan
from rocfront.tables.calendar import Calendar
from rocfront.tables.table import Table


class AlarmPlan(TablePlan):
    """One machine's readings share an alarm, but they are split in time like any others."""

    @property
    def group(self) -> None:
        """No column names clusters."""
        return None

    @property
    def series(self) -> str | None:
        """The column whose levels each raise their own alarm: that of the machines, or else that of the segments."""
        machines = self._given_or_guessed("group")
        return machines or (next(iter(self.request.per), None) if self.request.group is None else None)

    @property
    def groups_copies(self) -> bool:
        """Equal readings are not duplicates."""
        return False

    def cluster_candidates(self, table: Table, unread: Collection[str]) -> list[str]:
        """Only columns with familiar names are kept, since they may name machines."""
        return named_like_machines(self.open_to_guess([name for name in table.names if name in unread]))

    def with_clusters_among(
        self, sample: Mapping[str, Any], names: Collection[str], measured: Collection[str], sampled_share: float
    ) -> Self:
        """New rows keep the model's own column of machines."""
        return self

    def with_clusters(self, sample: Mapping[str, Any], sampled_share: float) -> Self:
        """Look in a sample of the training rows for the column of machines."""
        time = self.request.time
        assert time is not None
        candidates = {name: sample[name] for name in self.open_to_guess(sample)}
        return self.guessing(machine_column(candidates, self.calendar_of(time, sample[time]).times(sample[time])))

    def calendar_of(self, name: str, written: Any) -> Calendar:
        """How the times are written. The time between rows must be known, and not only their order."""
        stated = self.request.time_format
        return Calendar.for_durations(name, written) if stated is None else Calendar(name, stated)

    def saved_time_format(self, calendar: Calendar | None) -> str | None:
        """The format that was stated or detected, since the model must read the times of new rows."""
        return None if calendar is None else calendar.spelling

    @property
    def notes(self) -> list[Finding]:
        """The guess of the machines, as a note."""
        guess = self.guesses.get("group")
        return [] if guess is None else [Finding("machines", {"column": guess.value}, "note")]
