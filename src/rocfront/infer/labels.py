"""The labels found in a target column, and which of them is positive."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import listed
from rocfront.dataset.first_pass import MOST_LABELS
from rocfront.infer.positive_label import default_positive, is_known_negative
from rocfront.model.saved_model import Labels
from rocfront.tables.names import label_key, nearest

_IF_NORMAL = " If every row is normal, `rocfront fit` takes --normal-only."
NORMAL_OR_UNUSUAL = Labels("normal", "unusual")
"""The answers of a rule that was fitted to normal rows alone."""


def merged_spellings(spellings: Counter[str]) -> dict[str, int]:
    """Counts by label, each under its commonest spelling, in sorted order."""
    commonest: dict[str, str] = {}
    counts = Counter[str]()
    for spelling, count in sorted(spellings.items(), key=lambda item: (-item[1], item[0])):
        counts[commonest.setdefault(label_key(spelling), spelling)] += count
    try:
        return {label: counts[label] for label in sorted(counts, key=float)}
    except ValueError:
        return dict(sorted(counts.items()))


@dataclass(frozen=True)
class Classes:
    """The negative and the positive label of a target column, and how the positive one was chosen."""

    labels: Labels
    why: str | None
    """Why the positive label is the one it is, if nobody said."""

    @classmethod
    def of(
        cls, counts: dict[str, int], target: str, positive: str | None, *, guessed_target: bool, symmetric: bool
    ) -> "Classes":
        """Choose the two classes from the labels' counts. More than two labels need ``positive`` to be named."""
        names = list(counts)
        many = f"over {MOST_LABELS:,}" if len(names) > MOST_LABELS else len(names)
        if (
            guessed_target
            and len(names) != 2
            and (positive is None or label_key(positive) not in map(label_key, names))
        ):
            values = f"one class, {names[0]!r}" if len(names) == 1 else f"{many} values"
            raise InputError(
                f"The last column, {target!r}, has {values}, not two. Name the column of labels with --target."
                + _IF_NORMAL
            )
        if len(names) < 2:
            found = f"one class, {names[0]!r}" if names else "no labels"
            raise InputError(f"The target {target!r} has {found}. Two are needed to tell apart.{_IF_NORMAL}")
        why = None
        if positive is not None:
            matches = [name for name in names if label_key(name) == label_key(positive)]
            if not matches:
                raise InputError(
                    f"--positive {positive!r} is not a label of {target!r}. {nearest(positive, names, 'labels')}"
                )
            positive = matches[0]
        elif len(names) > 2:
            raise InputError(
                f"The target {target!r} has {many} labels: {listed(names)}. "
                "Set one against the rest with --positive, or name another --target."
            )
        else:
            positive, why = default_positive(counts, symmetric=symmetric)
        rest = len(names) > 2
        negative = f"not {positive}" if rest else next(name for name in names if name != positive)
        return cls(Labels(negative, positive, rest), why)

    def with_negatives(self, negatives: Sequence[str]) -> "Classes":
        """The same classes, in which the rest is known to be only these labels."""
        return replace(self, labels=self.labels.against(negatives)) if negatives and self.labels.rest else self


def labels_of_new_rows(counts: dict[str, int], target: str, positive: str | None) -> Labels:
    """For a rule that has met no label: which of some new rows' labels is the positive one. They may have only one."""
    if set(map(label_key, counts)) <= set(NORMAL_OR_UNUSUAL.texts) and positive is None:
        return NORMAL_OR_UNUSUAL
    if len(counts) != 1:
        return Classes.of(counts, target, positive, guessed_target=False, symmetric=False).labels
    (label,) = counts
    if positive is not None:
        return Labels(f"not {positive}", positive, rest=True)
    if not is_known_negative(label):
        raise InputError(f"Every row's {target!r} is {label!r}. Name the label of unusual rows with --positive.")
    return Labels(label, NORMAL_OR_UNUSUAL.positive)


def check_labels(counts: dict[str, int]) -> list[Finding]:
    """Whether some of several labels are so rare that they may be misspelt."""
    rows = sum(counts.values())
    lone = [label for label, count in counts.items() if count < rows / 200 or count == 1]
    return [Finding("rare-labels", {"count": len(lone), "examples": lone})] if lone and 2 < len(counts) <= 20 else []
