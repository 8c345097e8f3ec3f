"""A table after its survey: what each column is, and a sample of labelled rows to work on."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from rocfront.analysis.classes import Classes, merged_spellings, misspelt_labels
from rocfront.analysis.roles import Roles
from rocfront.analysis.runner import Runner
from rocfront.analysis.survey import MOST_LABELS, Stratum, Survey, Surveyor, Tally
from rocfront.core.arrays import Array, Floats, Ints
from rocfront.core.errors import InputError
from rocfront.core.roc import Roc
from rocfront.core.splits import Keys
from rocfront.core.validation import Data
from rocfront.model.record import ColumnRecord, FileRecord, Reading
from rocfront.model.saved import Labels
from rocfront.tables.digests import Digests
from rocfront.tables.encoding import Encoding
from rocfront.tables.frame import Frame, Levels, frame_of, take
from rocfront.tables.kinds import Kind, judge_columns
from rocfront.tables.names import Names, level_key, listed
from rocfront.tables.numbers import as_floats
from rocfront.tables.sampling import Drawn
from rocfront.tables.table import Request, Table

SAMPLE_ROWS = 40_000
"""Of each class, unless the table is so wide that this would be more than ``_SAMPLE_CELLS``."""
_SAMPLE_CELLS = 4_000_000


@dataclass(frozen=True)
class SampleSize:
    least: int = 0
    fitted: bool = True
    """Whether a rule or its threshold may come from the sample. If not, cross-validation uses only half as many."""

    def rows(self, columns: int) -> int:
        """Of each class, if it has them."""
        most = SAMPLE_ROWS if self.fitted else SAMPLE_ROWS // 2
        return max(min(most, max(_SAMPLE_CELLS // max(columns, 1), 500)), self.least)


def inspect_table(runner: Runner, roles: Roles) -> Reading:
    """How the table is read. Without a target, the last column is one if it has two values."""
    return _read(runner, roles, SampleSize(), runner.table.start_digests(), by_label=False)[0]


def inspect_columns(runner: Runner, roles: Roles) -> Reading:
    """What each column is, for a caller that only converts them: no target is guessed, and nothing is hashed."""
    return _read(runner, roles, SampleSize(), None, by_label=False, guess_target=False)[0]


@dataclass(frozen=True, eq=False)
class Study:
    """``frame`` holds the sample's usable columns, in the order of the files; ``units`` are its groups' keys."""

    reading: Reading
    roles: Roles
    labels: Labels
    kinds: list[tuple[str, str]]
    strata: tuple[Stratum, Stratum]
    frame: Frame
    codes: Array
    units: Keys
    weights: Floats | None

    @classmethod
    def of(cls, runner: Runner, roles: Roles, size: SampleSize | None = None) -> "Study":
        digests = runner.table.start_digests()
        reading, roles, survey, classes = _read(runner, roles, size or SampleSize(), digests, by_label=True)
        assert classes is not None
        kinds = [
            (column.name, str(column.kind)) for column in reading.columns if column.kind in ("numeric", "categorical")
        ]
        if not kinds:
            reasons = "; ".join(f"{c.name!r}: {c.why}" for c in reading.columns[:6] if c.kind == "ignored")
            raise InputError(
                f"{runner.table.name} has no column to learn from{f' ({reasons})' if reasons else ''}. "
                "Add one, or pass --categorical to use one as levels."
            )
        by_role = sorted(survey.strata, key=lambda key: key == level_key(classes.labels.texts[1]))
        strata = [survey.strata[key] for key in by_role]
        if len(strata) < 2 or min(stratum.weight for stratum in strata) <= 1:
            counts = ", ".join(f"{label!r} has {count:,}" for label, count in list(reading.classes.items())[:6])
            weighed = ", with weights that sum to more than 1" * (roles.weight is not None)
            raise InputError(f"Each class needs more than one row{weighed}; {counts}. Add rows.")
        samples = [stratum.sample.rows() for stratum in strata]
        sample = Drawn.joined(samples)
        order = np.argsort(sample.places)
        sample, codes = sample[order], np.repeat(np.array([0, 1], np.uint8), list(map(len, samples)))[order]
        frame = frame_of(sample.columns, kinds)
        weights = None if roles.weight is None else as_floats(sample.columns[roles.weight])[0]
        reading = structs.replace(reading, warnings=reading.warnings + _leaks(frame, codes))
        return cls(reading, roles, classes.labels, kinds, (strata[0], strata[1]), frame, codes, sample.units, weights)

    @property
    def complete(self) -> bool:
        """Whether the sample is every labelled row."""
        return len(self.codes) == self.strata[0].rows + self.strata[1].rows

    @property
    def prevalence(self) -> float:
        return self.strata[1].weight / (self.strata[0].weight + self.strata[1].weight)

    @property
    def request(self) -> Request:
        """What a later pass reads."""
        return _request(
            [name for name, _ in self.kinds], self.roles, [n for n, kind in self.kinds if kind == "categorical"]
        )

    def encoding(self, rows: Ints) -> Encoding:
        return Encoding.learn(take(self.frame, rows), None if self.weights is None else self.weights[rows])

    def data(self) -> Data:
        """The sample, to be split, with the encoding learnt afresh from each split's training rows."""

        def encode(train: Ints, shown: Ints | slice) -> Floats:
            return self.encoding(train).transform(take(self.frame, shown))

        return Data(encode, self.codes, self.units, self.weights)


def _request(features: list[str], roles: Roles, categorical: list[str]) -> Request:
    return Request((*features, *roles.special), frozenset([*categorical, *filter(None, [roles.target, roles.group])]))


def _read(
    runner: Runner,
    roles: Roles,
    size: SampleSize,
    digests: Digests | None,
    *,
    by_label: bool,
    guess_target: bool = True,
) -> tuple[Reading, Roles, Survey, Classes | None]:
    table = runner.table
    roles = roles.resolved(table)
    if guessed := guess_target and roles.target is None:
        roles = replace(roles, target=next((name for name in table.names[::-1] if name not in roles.named), None))
        if roles.target is None and by_label:
            raise InputError("No column is left to be the target. Name it with --target.")
    survey, judged = _survey(runner, roles, by_label, size)
    counts, classes, defaults = merged_spellings(survey.labels), None, []
    if by_label and roles.target is not None:
        classes = Classes.of(counts, roles.target, roles.positive, guessed_target=guessed)
    elif guessed and len(counts) != 2 and roles.target is not None:
        roles, counts = replace(roles, target=None), {}
        survey, judged = _survey(runner, roles, by_label, size)
    if guessed and roles.target is not None:
        defaults.append(f"target {roles.target!r} (the last column)")
    if classes and classes.why:
        defaults.append(f"positive label {classes.labels.positive!r} ({classes.why})")

    tally = survey.tally
    judged |= dict.fromkeys(roles.ignore, ("ignored", "by --ignore"))
    special: list[tuple[str | None, Kind, str]] = [
        (roles.group, "ignored", "the groups"),
        (roles.weight, "ignored", "the weights"),
        (
            roles.target,
            "target",
            f"over {MOST_LABELS:,} labels" if len(counts) > MOST_LABELS else f"{len(counts):,} labels",
        ),
    ]
    judged |= {name: (kind, why) for name, kind, why in special if name is not None}
    columns = [
        ColumnRecord(name, kind, (tally.number_gaps if kind == "numeric" else tally.gaps)[name], why)
        for name, (kind, why) in ((name, judged[name]) for name in table.names)
    ]
    reading = Reading(
        files=file_records(table, tally, digests),
        rows=tally.rows,
        dropped=tally.gaps[roles.target or ""],
        target=roles.target,
        classes=counts,
        columns=columns,
        defaults=defaults,
        warnings=_warnings(table, tally, columns) + (misspelt_labels(counts) + classes.warnings() if classes else []),
    )
    return reading, roles, survey, classes


def _survey(
    runner: Runner, roles: Roles, by_label: bool, size: SampleSize
) -> tuple[Survey, dict[str, tuple[Kind, str]]]:
    skipped = {*roles.special, *roles.ignore}
    features = [name for name in runner.table.names if name not in skipped]
    declared = dict.fromkeys(roles.categorical, "by --categorical")
    declared |= dict.fromkeys(runner.table.sources[0].categorical - skipped - set(declared), "declared as levels")
    text = list(declared)
    while True:
        surveyor = Surveyor(roles, features, size.rows(len(features)), by_label)
        survey = runner.fold(_request(features, roles, text), surveyor, surveyor.merge, "Reading")
        if not survey.strata:
            return survey, dict.fromkeys(features, ("ignored", "no labelled rows"))
        sample = Drawn.joined([stratum.sample.rows() for stratum in survey.strata.values()])
        judged = judge_columns({name: sample.columns[name] for name in features if name not in declared}, sample.places)
        judged |= {name: ("categorical", why) for name, why in declared.items()}
        # Levels such as "01" among words were read as numbers where no word was near. Read those again as text.
        if not (respelt := [name for name in survey.tally.respelt if judged.get(name, [""])[0] == "categorical"]):
            return survey, judged
        declared |= {name: judged[name][1] for name in respelt}
        text += respelt


def file_records(table: Table, tally: Tally, digests: Digests | None) -> list[FileRecord]:
    records = []
    for file, source in enumerate(table.sources):
        details = ["cp1252" if word == "utf-8" and file in tally.cp1252_files else word for word in source.details]
        records.append(FileRecord(source.name, details, source.digest(digests) if digests else None))
    return records


def _warnings(table: Table, tally: Tally, columns: list[ColumnRecord]) -> list[str]:
    warnings = [text for column in columns if column.kind == "numeric" for text in tally.stray_warning(column.name)]
    lookup = Names(table.names, table.name)
    for source in table.sources[1:]:
        if extra := [name for name in source.names if lookup.get(name) is None]:
            warnings.append(f"{source.name} has columns that {table.name} lacks, which are left out: {listed(extra)}.")
    return warnings


def _leaks(frame: Frame, codes: Array) -> list[str]:
    """Warn of each column that tells the classes apart by itself, all but perfectly."""
    if np.bincount(codes).min() < 10:
        return []
    stride, leaking = slice(None, None, len(codes) // 5000 + 1), []
    if len(np.unique(codes[stride])) < 2:
        stride = slice(None)
    for name, column in take(frame, stride).items():
        cells = column.codes + 1 if isinstance(column, Levels) else np.isnan(column).astype(int)
        # Each level, or the presence of a number, scores as its share of positives.
        scores = [(np.bincount(cells, codes[stride]) / np.maximum(np.bincount(cells), 1))[cells]] if cells.any() else []
        if isinstance(column, Levels) and 5 * len(column.keys) > len(cells):
            continue
        if not isinstance(column, Levels) and not cells.all():
            scores.append(np.where(cells, np.nanmedian(column), column))
        if any(abs(Roc.of(score, codes[stride]).auc - 0.5) > 0.495 for score in scores):
            leaking.append(name)
    return [
        f"The column {name!r} all but gives the label away. If it will not be known when the decision is made, "
        "leave it out with --ignore."
        for name in leaking[:10]
    ]
