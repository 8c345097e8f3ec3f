"""The rules of docs/architecture.md that import-linter cannot hold."""

import ast
import re
from pathlib import Path

import rocfront
from rocfront.report.findings import WORDING

SOURCE = Path(rocfront.__file__).parent
FILES = {path.relative_to(SOURCE).as_posix(): path.read_text("utf-8") for path in SOURCE.rglob("*.py")}


def files_with(pattern):
    return {name for name, text in FILES.items() if re.search(pattern, text)}


def test_the_core_names_no_flag():
    naming = files_with(r"--[a-z]{2}")
    assert "options/recipes.py" in naming and not {name for name in naming if name.startswith("core/")}


def test_only_the_report_issues_warnings():
    assert files_with(r"warnings\.warn\(") == {"report/findings.py"}


def test_only_the_guesses_ask_which_kind_of_column_they_have():
    asking = files_with(r"isinstance\([^)]*(NumericColumn|CategoricalColumn|Levels)\b")
    assert all(name.startswith("infer/") for name in asking)
    assert not files_with(r'kind (==|!=|in) \(?"(numeric|categorical)"')


def test_every_finding_has_its_words_and_every_wording_is_used():
    trees = [ast.parse(text) for name, text in FILES.items() if name != "report/findings.py"]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    calls = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Finding"]
    raised = {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}
    only_in_stored_models = {"weights-are-no-counts"}
    used = {node.value for node in nodes if isinstance(node, ast.Constant)} | only_in_stored_models
    assert raised <= WORDING.keys() <= used


def test_only_the_guesses_look_at_a_columns_name():
    assert {name.partition("/")[0] for name in files_with(r"infer\.names\b")} == {"infer"}
