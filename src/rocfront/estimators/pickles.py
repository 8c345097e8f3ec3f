"""An estimator pickles as its public class, and its attributes as versioned plain data."""

import inspect
from typing import Any, Self, TypeAlias

from rocfront.core.deciding.decision import Decision
from rocfront.core.ground.pickling import FORMAT_VERSION, packed, require_known, unpacked
from rocfront.core.scores.scorer import Form

State: TypeAlias = dict[str, Any]


class VersionedPickle:
    """Gives an estimator a state that can be migrated, as a model file can."""

    def __getstate__(self) -> State:
        return {"format": FORMAT_VERSION, "attributes": packed(vars(self))}

    def __setstate__(self, state: State) -> None:
        if state.keys() != {"format", "attributes"}:  # Formats 1 and 2 were the attributes themselves.
            attributes = _from_version_2(_from_version_1(state))
            if "threshold" in inspect.signature(type(self).__init__).parameters:  # They knew only the model's.
                attributes = attributes | {"threshold": "model"}
            state = {"format": 3, "attributes": attributes}

        require_known(state["format"], "The pickle")
        vars(self).update(unpacked(state["attributes"]))

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other


def _from_version_1(state: State) -> State:
    """Version 1 had ``_fit``, with the threshold in its score."""
    new = {name: value for name, value in state.items() if name not in ("_fit", "_trained")}
    if "_encoding" in state:
        new = {"_raw_durations": True} | new
    if "_fit" in state:
        scorer = state["_fit"].scorer
        # Another library's score could not take the threshold in, so it stood beside it.
        offset = 0.0 if isinstance(scorer, Form) else vars(scorer).pop("intercept")
        new["_scorer"], new["_decision"] = scorer, {"value": -offset}
    return new


def _from_version_2(state: State) -> State:
    """Version 2 had a class of its own for a single threshold, and took the second of two words as positive."""
    labels = state["classes_"].tolist() if "classes_" in state else []
    if len(labels) == 2 and isinstance(labels[1], str) and state["pos_label"] is None:
        state = state | {"pos_label": labels[1]}
    if "_decision" not in state:
        return state
    return state | {"_decision": Decision.at(state["_decision"]["value"])}
