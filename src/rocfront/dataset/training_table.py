"""A table after its first pass: a sample of its labelled rows, and the means to read the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from rocfront.columns.encoding import Encoding, Frame
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.quantiles import MIN_ROWS_TO_DISCLOSE
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.reservoir import Reservoir, Stratum, occurrences, sampled_examples
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.drawn import Drawn
from rocfront.dataset.features import TableFeatures
from rocfront.dataset.first_pass import NO_LABEL
from rocfront.dataset.reading import ReadTable, SampleSize, read_once
from rocfront.dataset.runner import Runner
from rocfront.dataset.sorting import with_table_order
from rocfront.dataset.streamed import Probes, Stream
from rocfront.infer.codes import KEPT_CASE
from rocfront.infer.dependence import with_unnamed_clusters
from rocfront.infer.outliers import on_log_scale
from rocfront.infer.plan import TablePlan
from rocfront.infer.recurring import not_known_to_recur
from rocfront.model.reading import IGNORED, Reading
from rocfront.model.saved_model import Labels
from rocfront.options.request import Request
from rocfront.tables.names import label_key


@dataclass(frozen=True, eq=False)
class TrainingTable:
    """A table's labels, sampled examples and features, from which a fit or a comparison starts."""

    reading: Reading
    labels: Labels
    reader: CaseReader
    features: TableFeatures
    examples: Examples
    rows: int
    """How many labelled rows the table has."""
    places: Ints
    """Where each of the examples stood in it."""

    @classmethod
    def of(
        cls,
        runner: Runner,
        plan: TablePlan,
        objective: Objective,
        size: SampleSize | None = None,
        min_level_rows: int = MIN_ROWS_TO_DISCLOSE,
    ) -> "TrainingTable":
        """Read the table once, and parse its sample."""
        plan = plan.with_target_guessed(runner.table)
        size = size or SampleSize()
        read = read_once(runner, plan, size, runner.table.start_digests(), objective)
        plan, request, labels = read.plan, read.plan.request, read.plan.labels
        assert labels is not None
        _refuse_unusable(read, runner.table.name)
        if objective.cut_off is not None:
            read = replace(read, encoding=Encoding([column.heeding_bounds() for column in read.encoding.columns]))
        strata = _two_strata(read, labels)
        unlabelled = [read.strata[NO_LABEL]] if NO_LABEL in read.strata else []

        drawn, examples = sampled_examples([*strata, *unlabelled], grouped=plan.group is not None)
        reader = CaseReader.learn(plan, drawn.columns, examples.codes).scaled_to(strata)
        examples = reader.completed(examples, drawn.columns)
        rows = sum(stratum.rows for stratum in strata)
        are_all_here = np.count_nonzero(examples.in_sample) == rows + sum(stratum.rows for stratum in unlabelled)
        is_repeated = size.repeats_counts and examples.weights is not None and examples.groups is None and are_all_here
        if is_repeated:
            lines, examples = occurrences(examples, size.rows(len(read.encoding.columns)))
            drawn, examples = drawn[lines], replace(examples, places=np.arange(len(lines)))
            rows = round(sum(stratum.weight for stratum in strata))
        elif size.repeats_counts and examples.weights is not None:  # A sample of counted rows is a weighted sample.
            examples = replace(examples, groups=examples.units)

        frame = read.encoding.parse(drawn.columns)
        examples = replace(examples, amounts=read.encoding.amounts(frame)).with_unlabelled_spare()
        columns = _as_asked(read.encoding, frame, request)

        stream = None
        if np.count_nonzero(examples.in_sample) < rows and not (request.normal_only or is_repeated):
            moments = [None if request.has_sampling_weights else stratum.moments for stratum in strata]
            stream = Stream(runner, reader, labels, columns, moments, Probes.of(examples))
        features = TableFeatures(
            columns,
            frame,
            read.open_to_doubt(drawn.columns),
            dict(request.monotone),
            min_level_rows,
            stream,
            bands=_edges_of(columns, request),
            may_be_new=not_known_to_recur(columns.names, request),
        )

        table = cls(read.reading, labels, reader, features, replace(examples, source=features), rows, drawn.places)
        return table._with_unnamed_clusters()

    def _with_unnamed_clusters(self) -> "TrainingTable":
        may_have_copies = self.plan.groups_copies and self.request.weight_kind != "counts"
        examples = with_unnamed_clusters(self.examples) if may_have_copies else self.examples
        if examples is self.examples:
            return self
        return replace(self, examples=examples).with_features(stream=None)

    def with_order(self, runner: Runner, given: Scorer | None = None, *, prevalence: bool = False) -> "TrainingTable":
        """Look for autocorrelation among neighbouring rows, and give the examples an order if there is some."""
        unread = {column.name for column in self.reading.columns if column.kind == IGNORED} - set(self.plan.reserved)
        examples = with_table_order(self.examples, given, runner, self.places, unread, prevalence=prevalence)
        return replace(self, examples=examples)

    @property
    def plan(self) -> TablePlan:
        """What was inferred about the table."""
        return self.reader.plan

    @property
    def request(self) -> Request:
        """What the user said, with the names of columns spelt as the table spells them."""
        return self.plan.request

    @property
    def complete(self) -> bool:
        """Whether the sample is every labelled row."""
        return int(np.count_nonzero(self.examples.in_sample)) == self.rows

    def with_findings(self, findings: list[Finding]) -> "TrainingTable":
        """Add findings to the table's reading."""
        return replace(self, reading=self.reading.with_findings(findings)) if findings else self

    def with_features(self, **changes: Any) -> "TrainingTable":
        """Change some fields of the table's ``TableFeatures``."""
        features = replace(self.features, **changes)
        return replace(self, features=features, examples=replace(self.examples, source=features))

    def as_fitted(self, train: Examples) -> "TrainingTable":
        """Update the reading to say what the fit to the rows ``train`` made of each column."""
        fit, records = self.features.learnt(train), self.features.records(train, self.reading.columns)
        cased = [name for name, other in fit.reconsidered.items() if other.why == KEPT_CASE]
        codes = [name for name in fit.reconsidered if name not in cased]
        changes = {"kept-case": cased, "codes-found": codes}
        notes = [Finding(code, {"columns": names}, "note") for code, names in changes.items() if names]
        kept = [
            note for note in self.reading.notes if note.code != "leading-zeros" or note.facts["column"] not in codes
        ]
        return replace(self, reading=structs.replace(self.reading, columns=records, notes=[*kept, *notes]))


def _refuse_unusable(read: ReadTable, table: str) -> None:
    ignored = [column for column in read.reading.columns if column.kind == IGNORED]
    for record in ignored:
        if record.name in read.plan.request.columns:
            raise InputError(
                f"The column {record.name!r} in --columns cannot be used: it is {record.why}. "
                "Leave it out, or pass --categorical to use it as levels."
            )

    for column in read.encoding.columns:
        if column.name in read.too_large and not (column.is_text or column.needs_value):
            raise InputError(
                f"{read.too_large[column.name]}, column {column.name!r}: the value is too large to fit. "
                "Correct it, or pass it to --na."
            )

    if read.encoding.columns:
        return
    request = read.plan.request
    if request.amount is not None and request.score not in (None, request.amount):
        raise InputError(
            f"No labelled row has a number in both {request.score!r} and {request.amount!r}. "
            "Name numeric columns with --score and --amount."
        )
    if request.amount is not None and not read.strata:
        raise InputError(f"No labelled row has a number in {request.amount!r}. Name another column with --amount.")
    if request.score is not None:
        raise InputError(f"No labelled row has a number in {request.score!r}. Name a numeric column with --score.")
    reasons = "; ".join(f"{column.name!r}: {column.why}" for column in ignored[:6])
    raise InputError(
        f"{table} has no column to learn from{reasons and f' ({reasons})'}. "
        "Add one, or pass --categorical to use one as levels, or --text to use its words."
    )


def _two_strata(read: ReadTable, labels: Labels) -> list[Stratum[Drawn]]:
    """The samples of the negative and the positive class, in that order. Each class needs more than one row."""
    if read.plan.request.normal_only:
        return [*read.strata.values(), Stratum(0, 0.0, Reservoir(0), Reservoir(0))]
    positive = label_key(labels.texts[1])
    strata = [read.strata[key] for key in sorted(read.strata.keys() - {NO_LABEL}, key=lambda key: key == positive)]
    are_counts = read.plan.request.weight_kind == "counts"
    if len(strata) == 2 and min(stratum.weight if are_counts else stratum.rows for stratum in strata) > 1:
        return strata

    condition = ""
    if read.plan.request.weight is not None:
        condition = ", with weights that sum to more than 1" if are_counts else " with a weight above 0"
    needed = list(filter(None, [read.plan.request.score, read.plan.request.amount]))
    if needed:
        condition = f" with a number in {' and in '.join(map(repr, needed))}"
    rows = read.reading.classes
    if needed and not labels.rest:
        sizes = [stratum.rows for key, stratum in read.strata.items() if key not in (positive, NO_LABEL)]
        rows = {
            labels.texts[0]: sum(sizes),
            labels.texts[1]: read.strata[positive].rows if positive in read.strata else 0,
        }
    counts = ", ".join(f"{label!r} has {count:,}" for label, count in list(rows.items())[:6])
    raise InputError(f"Each class needs more than one row{condition}; {counts}. Add rows.")


def _as_asked(encoding: Encoding, frame: Frame, request: Request) -> Encoding:
    """Apply ``--special`` and ``--log`` to the encoding, and refuse options on columns that are not numeric."""
    columns = {column.name: column for column in encoding.columns}
    for name in request.monotone:
        if name not in columns or not columns[name].is_quantity or columns[name].numbers != 1:
            what = (
                f"holds {columns[name].kind} cells, which have no order without --order"
                if name in columns
                else "is not used"
            )
            raise InputError(f"--monotone takes a numeric column of the rule, and {name!r} {what}.")

    for name, values in request.special.items():
        if name not in columns:
            raise InputError(f"--special takes a numeric column that the rule uses, and {name!r} is not one.")
        columns[name] = columns[name].with_special_values(values)
    for name in request.log:
        if name not in columns:
            raise InputError(f"--log takes a numeric column that the rule uses, and {name!r} is not one.")
        columns[name] = on_log_scale(columns[name], frame[name])
    return Encoding(sorted(columns.values(), key=lambda column: column.name != request.score))  # A marker comes first.


def _edges_of(encoding: Encoding, request: Request) -> dict[str, Sequence[float]]:
    """The edges of the bands that the user gave. Those of levels lie between their ranks."""
    columns, edges = {column.name: column for column in encoding.columns}, {}
    for name, bands in request.bands.items():
        column = columns.get(name)
        if column is None:
            raise InputError(f"--bands takes a column that the rule uses, and {name!r} is not one.")
        if name in request.level_bands:
            bands = column.edges_between(bands)
        elif column.is_text:
            raise InputError(f"{name!r} is not a numeric column, so --bands takes its levels, as in '{name}=A|B,C|D'.")
        edges[name] = bands
    return edges
