"""What several jobs refuse."""

from collections.abc import Iterator
from contextlib import contextmanager

from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.objective import Objective
from rocfront.core.deciding.quota import TooFewToCertifyError
from rocfront.core.fitting.steps import ReversedScoreError
from rocfront.core.ground.errors import InputError
from rocfront.core.splitting.examples import Examples
from rocfront.dataset.observed import Observed, fitted_files, reused_share
from rocfront.infer.plan import TablePlan
from rocfront.model.reading import FileRecord, Reading
from rocfront.model.saved_model import UNDECIDED_LABEL, Labels, SavedModel
from rocfront.options.objectives import in_terms_of, ways_to_loosen
from rocfront.tables.names import level_key


@contextmanager
def with_ways_out(
    objective: Objective, guarantee: Guarantee | None, plan: TablePlan, examples: Examples, *, may_decline: bool
) -> Iterator[None]:
    """Add the command's remedies to an error from the pipeline: too few rows to certify, or a reversed marker."""
    try:
        yield
    except ReversedScoreError as error:
        way_out = (
            "If low values are the positive ones, pass --low-is-positive; or name the other label with --positive."
        )
        if plan.request.score is None:
            way_out = "Check that the columns and labels mean what they did, and then fit again."
        raise InputError(f"{error.fact} {way_out}") from None
    except TooFewToCertifyError as error:
        ways = ways_to_loosen(objective)
        if plan.request.per:
            ways.append("merge small segments")
        has_confidence = guarantee is not None and guarantee.confidence is not None
        ways += ["lower --confidence", "add rows"] if has_confidence else ["add rows"]
        if has_confidence and not objective.limits_predictive_value and objective.stated_prevalence is None:
            ways.append("settle for --guarantee average")
        if "are all new" in error.fact:
            ways.append("pass --categorical for a column whose levels recur")
        if may_decline and guarantee is not None:
            ways.append("pass --guarantee none")
        advice = f"{', '.join(ways[:-1])}, or {ways[-1]}.".capitalize()
        on_dependence = "" if objective.counts_alarms else _on_dependence(plan, examples, guarantee)
        fact, advice = (in_terms_of(plan.request, text) for text in (error.fact, advice))
        raise TooFewToCertifyError(fact, advice + on_dependence) from None


def _on_dependence(plan: TablePlan, examples: Examples, guarantee: Guarantee | None) -> str:
    if examples.order is not None:
        return " If the rows are only sorted, pass --independent."
    if examples.copied_share:
        return " Copies of a row form a group; if they are different cases, pass --group none."
    if examples.share_traits:
        return " Rows that share a fixed trait form a group; if they are different cases, pass --group none."
    if guarantee is not None and examples.proves_one_per_group(guarantee):
        return " --guarantee exact tests one row of each group; leave it out to estimate the limit from all the rows."
    if plan.group is not None:
        return f" Rows with the same {plan.group!r} form a group; if they are independent, pass --group none."
    if plan.request.has_sampling_weights:
        return " Sampling weights add no certainty; if each counts repeats of its row, pass --weight-kind counts."
    return ""


def refuse_repeats(reading: Reading) -> None:
    """Refuse a file that is given twice: its rows are not independent, and would make a guarantee false."""
    first: dict[str | None, FileRecord] = {}
    for file in reading.files:
        same = first.setdefault(file.sha256, file)
        if file.sha256 and same is not file:
            raise InputError(f"{same.name} and {file.name} are the same rows. A guarantee takes each only once.")


def refuse_undecided_label(labels: Labels, objective: Objective) -> None:
    """Refuse a label named "undecided" under a grey zone, whose third answer has that name."""
    if objective.is_grey_zone and UNDECIDED_LABEL in map(level_key, labels.texts):
        raise InputError(f"A grey zone's third answer is {UNDECIDED_LABEL!r}, which is also a label here. Rename it.")


def refuse_fitted_rows(model: SavedModel, observed: Observed, reading: Reading, reason: str) -> None:
    """Refuse a table in which the model knows rows that it was fitted on."""
    files, reused = fitted_files(model, reading), reused_share(model, observed, reading)
    if files:
        raise InputError(f"{files[0]} is what the model was fitted on. {reason}")
    if reused:
        raise InputError(f"About {reused:.0%} of these rows are ones that the model was fitted on. {reason}")
