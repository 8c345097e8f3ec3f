"""What summaries and reports say differently of a rule whose limit is on false alarms per unit of time."""

from rocfront.core.deciding.alarm_timing import AlarmTiming
from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.limit import Limit
from rocfront.core.ground.wording import duration, plural
from rocfront.core.measuring.rate import FALSE_ALARMS
from rocfront.model.saved_model import SavedModel
from rocfront.report.phrases import alarm_facts, days_words
from rocfront.report.promise import Promise


def promise_of(model: SavedModel) -> Promise:
    """The wording that suits a model. This is the one place where a report asks whether the rule raises alarms."""
    timing = model.timing
    return Promise(model) if timing is None else AlarmPromise(model, timing)


class AlarmPromise(Promise):
    """The wording for a rule whose flags raise alarms."""

    test_name = "Poisson"
    charts_note = "These charts and the tables below count single readings, and not alarms or incidents."

    def __init__(self, model: SavedModel, timing: AlarmTiming) -> None:
        super().__init__(model)
        self.timing = timing
        self.rates = model.alarm_rates

    def row_limits(self) -> tuple[Limit, ...]:
        """There are none, since alarms are counted by time."""
        return ()

    def rule(self) -> str:
        """The instruction for flagging a row, and for when a flag raises an alarm."""
        of_series = "" if self.model.series is None else f" of its {self.model.series}"
        hold_off = duration(self.timing.hold_off or 0.0)
        if not self.timing.on_delay:
            return f"{super().rule()}, and raise an alarm if no row{of_series} was flagged in the last {hold_off}"
        lasting = f"every row{of_series} has been flagged for {duration(self.timing.on_delay)}"
        return f"{super().rule()}, and raise an alarm when {lasting}, unless that was so in the last {hold_off} too"

    def outcome_facts(self) -> list[tuple[str, str]]:
        """The lines on single readings, followed by those on alarms and incidents."""
        return super().outcome_facts() + (alarm_facts(self.rates, "held-out") if self.rates else [])

    def certificate_words(self, certificate: Certificate) -> str:
        """Sentences on how many false alarms the certificate's test allowed, and what it assumes."""
        allowed = f"{plural(certificate.allowed_errors, 'false alarm')} in {certificate.days:,.1f} days watched"
        where = "" if certificate.segment is None else f" in the strictest segment, {certificate.segment!r}"
        tau = certificate.tau or 1
        bursts = f" They come in bursts, so {tau:.1f} count as one." if tau > 1.05 else ""
        return f"The threshold leaves at most {allowed}{where}.{bursts} {certificate.assumption}"

    def _uncertified_headline(self) -> str:
        if self.rates is None:
            return super()._uncertified_headline()
        frequency = FALSE_ALARMS.measured(self.rates.false_alarms_per_day.value)
        days = f"in {days_words(self.rates)}"
        found = f"raised false alarms at {frequency}{self._for_each_series()} {days}{self._incidents()}"
        return f"{self.rule()}: this {found}. That is not a promise."

    def _claims(self) -> str:
        return super()._claims() + self._for_each_series()

    def _other_rate(self, certificate: Certificate) -> str:
        return self._incidents() or super()._other_rate(certificate)

    def _without_positives(self) -> list[str]:
        if self.rates is not None and not self.rates.incidents and not self.model.normal_only:
            return ["Those days had no incident, so nothing is said of the incidents that it catches."]
        return super()._without_positives()

    def _was_set_on_latest_rows(self, certificate: Certificate) -> bool:
        # A fitted score's holdout is the latest period. A marker needs no training, so every row sets its threshold.
        was_trained = self.model.record is not None and self.model.record.fitted_rows > 0
        return was_trained or super()._was_set_on_latest_rows(certificate)

    def _for_each_series(self) -> str:
        series, per = self.model.series, self.model.per
        is_said_by_segments = per is not None and per.name == series
        return "" if series is None or is_said_by_segments else f" for each {series}"

    def _incidents(self) -> str:
        rates = self.rates
        if rates is None or rates.incidents is None or rates.incidents_caught is None:
            return ""
        caught = round(rates.incidents_caught.value * rates.incidents)
        noun = "held-out incident" if self.objective.cut_off is None else "incident"
        return f", and caught {caught:,} of {plural(rates.incidents, noun)}"
