"""Bringing a stored model, as plain data, from each older format to the next."""

from typing import Any, TypeAlias

from rocfront.tables.numbers import unit_key

Plain: TypeAlias = dict[str, Any]
# Format 2 kept units in lower case, which does not tell mW from MW.
_AMBIGUOUS_UNITS = ("mw", "mwh", "mv", "mhz", "mpa", "mj")


def migrated(model: Plain, version: int) -> Plain:
    """Convert a model of format ``version`` to the current format."""
    for step in (_from_version_1, _from_version_2, _from_version_3)[version - 1 :]:
        model = step(model)
    return model


def _from_version_1(model: Plain) -> Plain:
    """Version 1 kept its threshold in the score's intercept."""
    return model | {"decision": {"kind": "threshold", "value": 0.0}}


def _from_version_2(model: Plain) -> Plain:
    """Version 2 had three kinds of decision, no form for a marker, and its warnings as sentences."""
    changes = {"decision": _decision(model["decision"])}
    if model["method"] == "score":
        changes["score"] = model["score"] | {"form": "marker"}
    if model.get("certificate"):
        changes["certificate"] = certificate_from_version_2(model["certificate"])
    if model.get("record"):
        changes["record"] = _record(model["record"])
        changes["encoding"] = _with_units(model["encoding"], model["record"]["reading"]["columns"])
    return model | changes


def _from_version_3(model: Plain) -> Plain:
    """Up to version 3, a weight was a count, and a limit on rows in groups was tested on one row of each."""
    changes: Plain = {"weight_kind": "counts"} if model.get("weight") else {}
    if model.get("certificate") and model.get("group"):
        changes["certificate"] = model["certificate"] | {"one_per_group": True}
    return model | changes


def _with_units(encoding: Plain, records: list[Plain]) -> Plain:
    """Copy each column's unit into the encoding. Format 2 kept it only in the record of how the table was read."""
    clear = [record for record in records if record.get("unit") and record["unit"] not in _AMBIGUOUS_UNITS]
    units = {record["name"]: {"unit": unit_key(record["unit"])} for record in clear}
    return encoding | {"columns": [column | units.get(column["name"], {}) for column in encoding["columns"]]}


def _decision(old: Plain) -> Plain:
    if old["kind"] == "band":
        return {"cut": {"upper": old["upper"], "lower": old["lower"]}}
    if old["kind"] == "per-segment":
        return {"cut": {"upper": old["otherwise"]}, "by_segment": [{"upper": value} for value in old["thresholds"]]}
    return {"cut": {"upper": old["value"]}}


def certificate_from_version_2(old: Plain) -> Plain:
    """Restate a grey zone's lower limit as a cap on fnr. Format 2 had a floor on tpr, which counts undecided rows."""
    if [part["rate"] for part in old.get("parts", [])] != ["fpr", "tpr"]:
        return old
    cap, floor = old["parts"]
    return old | {"parts": [cap, _on_fnr(floor)]}


def _on_fnr(floor: Plain) -> Plain:
    mirrored = {"rate": "fnr", "bound": round(1 - floor["bound"], 15), "expected": 1 - floor["expected"]}
    return floor | mirrored | {"parts": [_on_fnr(part) for part in floor["parts"]]}


def _record(old: Plain) -> Plain:
    record = _with_findings(old)
    record["retired"] = {name: record.pop(name) for name in ("command", "alternatives") if name in record}
    return record | {name: _with_findings(old[name]) for name in ("reading", "recertified") if old.get(name)}


def _with_findings(old: Plain) -> Plain:
    new = dict(old)
    for name, severity in (("warnings", "warning"), ("hints", "hint"), ("notes", "note")):
        if name in old:
            new[name] = [{"code": "recorded", "facts": {"text": text}, "severity": severity} for text in old[name]]
    return new
