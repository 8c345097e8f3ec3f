"""When a flagged reading raises an alarm."""

from dataclasses import dataclass, replace

TIME_SLACK = 1e-5
"""The seconds by which two times may differ through rounding alone."""

_USUAL_HOLD_OFF = 1800.0
# Two steps, so that a late or a lost reading does not split one alarm in two.
_STEPS_HELD_OFF = 2
_SHORTEST_BREAK = 3600.0


@dataclass(frozen=True)
class AlarmTiming:
    """A reading is *active* when it and every reading of the ``on_delay`` before it were flagged. It raises an alarm
    unless another was active in the ``hold_off`` before it. Both are in seconds."""

    hold_off: float | None = None
    """None until it has been suited to the readings."""
    on_delay: float = 0.0

    def suited_to(self, usual_step: float) -> "AlarmTiming":
        """Fill in the default hold-off: 30 minutes, or longer if the readings are further apart."""
        if self.hold_off is not None:
            return self
        return replace(self, hold_off=max(_USUAL_HOLD_OFF, _STEPS_HELD_OFF * usual_step))

    @property
    def longest_held_off(self) -> float:
        """The longest time after an active reading at which another raises no alarm, with room for rounding."""
        assert self.hold_off is not None
        return self.hold_off + TIME_SLACK

    @property
    def longest_step(self) -> float:
        """The longest time between two readings of one run of flags. A longer break, such as a weekend, restarts it."""
        return max(self.longest_held_off, 2 * self.on_delay + TIME_SLACK, _SHORTEST_BREAK + TIME_SLACK)

    @property
    def shortest_run(self) -> float:
        """How long a run of flags must have lasted to be active, with room for rounding."""
        return self.on_delay - TIME_SLACK
