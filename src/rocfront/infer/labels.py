"""The labels found in a target column, and which of them is positive."""

from collections import Counter
from collections.abc import Sequence

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import listed
from rocfront.infer.guess import Guess
from rocfront.infer.positive_label import default_positive, is_known_negative
from rocfront.model.saved_model import Labels
from rocfront.tables.names import label_key, nearest

MOST_LABELS = 1000
_IF_NORMAL = " If every row is normal, `rocfront fit` takes --normal-only."
NORMAL_OR_UNUSUAL = Labels("normal", "unusual")
"""The answers of a rule that was fitted to normal rows alone."""


def merged_spellings(spellings: Counter[str]) -> dict[str, int]:
    """Add up the counts of each label's spellings under its commonest one, and sort the labels."""
    commonest: dict[str, str] = {}
    counts = Counter[str]()
    for spelling, count in sorted(spellings.items(), key=lambda item: (-item[1], item[0])):
        counts[commonest.setdefault(label_key(spelling), spelling)] += count
    try:
        return {label: counts[label] for label in sorted(counts, key=float)}
    except ValueError:
        return dict(sorted(counts.items()))


def two_classes(
    counts: dict[str, int], target: str, positives: Sequence[str], *, guessed_target: bool, symmetric: bool
) -> tuple[Labels, Guess | None]:
    """Choose the two classes from the labels' counts. More than two labels need ``positives`` to be named."""
    names = list(counts)
    many = f"over {MOST_LABELS:,}" if len(names) > MOST_LABELS else len(names)
    matches = [name for name in names if label_key(name) in map(label_key, positives)]
    if guessed_target and len(names) != 2 and not matches:
        values = f"one class, {names[0]!r}" if len(names) == 1 else f"{many} values"
        raise InputError(
            f"The last column, {target!r}, has {values}, not two. Name the column of labels with --target.{_IF_NORMAL}"
        )
    if len(names) < 2:
        found = f"one class, {names[0]!r}" if names else "no labels"
        raise InputError(f"The target {target!r} has {found}. Two are needed to tell apart.{_IF_NORMAL}")
    _refuse_strangers("--positive", positives, names, target)
    if len(matches) == len(names):
        raise InputError(f"Every label of {target!r} is given to --positive. Leave out those of the negatives.")
    if not positives and len(names) > 2:
        raise InputError(
            f"The target {target!r} has {many} labels: {listed(names)}. "
            "Set one against the rest with --positive, or name another --target."
        )

    if len(positives) > 1:
        others, together = [name for name in names if name not in matches], " or ".join(positives)
        return Labels(others[0] if len(others) == 1 else f"not {together}", together, True, matches), None

    guess = None if matches else Guess("positive", *default_positive(counts, symmetric=symmetric))
    positive = matches[0] if guess is None else guess.value
    if len(names) > 2:
        return Labels(f"not {positive}", positive, rest=True), guess
    return Labels(next(name for name in names if name != positive), positive), guess


def _refuse_strangers(option: str, given: Sequence[str], labels: list[str], target: str) -> None:
    for label in given:
        if label_key(label) not in map(label_key, labels):
            raise InputError(f"{option} {label!r} is not a label of {target!r}. {nearest(label, labels, 'labels')}")


def positive_beside(negatives: Sequence[str], positives: Sequence[str], labels: list[str], target: str) -> Guess | None:
    """If ``--positive`` was left out, take the one label that is not among the ``negatives``."""
    _refuse_strangers("--negative", negatives, labels, target)
    _refuse_strangers("--positive", positives, labels, target)
    if positives:
        return None

    others = [label for label in labels if label_key(label) not in map(label_key, negatives)]
    if len(others) != 1:
        raise InputError(f"Beside --negative, {target!r} has {listed(others) or 'no label'}. Name one with --positive.")
    return Guess("positive", others[0])


def labels_of_new_rows(counts: dict[str, int], target: str, positives: Sequence[str]) -> Labels:
    """Choose the classes of new rows for a rule that was fitted without labels. The rows may be of one class."""
    if set(map(label_key, counts)) <= set(NORMAL_OR_UNUSUAL.texts) and not positives:
        return NORMAL_OR_UNUSUAL
    if len(counts) != 1:
        return two_classes(counts, target, positives, guessed_target=False, symmetric=False)[0]
    (label,) = counts
    if positives:
        together = " or ".join(positives)
        return Labels(f"not {together}", together, True, list(positives) if len(positives) > 1 else [])
    if not is_known_negative(label):
        raise InputError(f"Every row's {target!r} is {label!r}. Name the label of unusual rows with --positive.")
    return Labels(label, NORMAL_OR_UNUSUAL.positive)


def check_labels(counts: dict[str, int]) -> list[Finding]:
    """Whether some of several labels are so rare that they may be misspelt."""
    rows = sum(counts.values())
    lone = [label for label, count in counts.items() if count < rows / 200 or count == 1]
    return [Finding("rare-labels", {"count": len(lone), "examples": lone})] if lone and 2 < len(counts) <= 20 else []
