"""The comparison of ``evaluate --against``, in words and as a table."""

from msgspec import structs

from rocfront.core.ground.wording import rate
from rocfront.core.measuring.intervals import Estimate
from rocfront.monitoring.against import Against, Deployed
from rocfront.report.phrases import MEASURE_TITLES, Grid, interval, p_words, points, written

_GAINS = {
    "rows": "catches {} of the positives",
    "money": "catches {} of the money",
    "incidents": "catches {} of the incidents",
    "cleared rows": "clears {} of the negatives",
}


def which_is_better(against: Against) -> str:
    """Which is better at what the objective is for, and then which ranks the rows better."""
    gain, areas = against.gain.difference, f"its AUC is {against.auc:.3f} against {against.rival_auc:.3f}"
    size = f"{100 * abs(gain.value):.1f} points {'more' if gain.value >= 0 else 'less'}"
    found = f"at equal {against.gain.price} it {_GAINS[against.gain.unit].format(size)}"
    unit = "" if against.gain.unit.endswith("rows") else f", in {against.gain.unit}"
    verdict = f"The rule is {_comparative(gain)} than {against.name}{unit}: {found}."
    if against.gain.unit in ("money", "incidents"):  # The AUC counts rows, which such a rule does not try for.
        return verdict
    return f"{verdict} Over all thresholds its score ranks {_comparative(against.auc_difference)}: {areas}."


def _comparative(difference: Estimate) -> str:
    if difference.low > 0:
        return "better"
    return "worse" if difference.high < 0 else "neither clearly better nor worse"


def facts(against: Against) -> list[tuple[str, str]]:
    """Headed lines with the differences and their intervals."""
    name = f"{against.name} (low values taken as positive)" if against.low_is_positive else against.name
    areas = f"AUC {against.auc:.3f} beside {against.rival_auc:.3f} for {name}, on {against.rows:,} rows"
    difference, in_rows = interval(against.auc_difference, "+.3f"), points(against.tpr_difference)
    lines = [
        ("Against", f"{areas}: a difference of {difference}, {p_words(against.p_value)}"),
        ("", f"at an fpr of {rate(against.fpr)} for both, tpr differs by {in_rows}, {p_words(against.tpr_p_value)}"),
    ]
    gain = against.gain
    if gain.difference != against.tpr_difference:
        lines.append(("", f"at equal {gain.price}, the share of {gain.unit} differs by {points(gain.difference)}"))
    return lines


def deployed_grid(against: Against | None) -> Grid | None:
    """A table of what each rule did at its own threshold, if the other has one."""
    if against is None or against.rival_deployed is None:
        return None
    names = [name for name, value in structs.asdict(against.deployed).items() if value is not None]

    def row(title: str, rule: Deployed) -> list[str]:
        values = ((name, getattr(rule, name)) for name in names)
        return [title, *(written(name, value) for name, value in values)]

    rows = [row("this rule", against.deployed), row(against.name, against.rival_deployed)]
    return Grid(
        ["As deployed", *(MEASURE_TITLES.get(name, name) for name in names)], rows, tuple(range(1, len(names) + 1))
    )
