"""What a model file gives away, what an edited one promises, and what an output may replace."""

import json
from pathlib import Path

import numpy as np
import pytest

import rocfront as rf
from rocfront.model.fingerprints import Fingerprints
from tests.helpers import loans, refusal, run, write


@pytest.mark.slow
@pytest.mark.parametrize("basis", ["auto", "spline", "scorecard", "trees"])
def test_no_output_spells_a_rare_word_an_extreme_or_a_folder(basis):
    table = loans(400).assign(contact=[f"user{row // 2}@example.org" for row in range(400)])
    table["note"] = np.where(np.arange(400) % 2, "usual", [f"secret{row // 6}" for row in range(400)])
    table.loc[:2, "job"] = "astronaut"
    table["debt"] = table.debt.astype(object).where(table.index != 9, "bankrupt")
    Path("private-folder").mkdir()
    data = Path(write(table, "private-folder/data.csv")).absolute()

    logarithm = ["--log", "income"] if basis == "auto" else []
    run(f"fit --target status --max-fpr 10% --out m.json --report r.html --basis {basis}", data, *logarithm)
    run("evaluate m.json --by job --report e.html", data)
    shown = "".join(Path(name).read_text("utf-8") for name in ("m.json", "r.html", "e.html"))
    shown += run("export m.json --format sql").out + run("export m.json --format python").out
    extremes = [table.income.min(), table.income.max(), table.income.min() / 2]
    for secret in ["example.org", "secret", "astronaut", "bankrupt", "private-folder", *map(str, extremes)]:
        assert secret not in shown


def test_a_level_takes_five_groups_unless_the_user_says_fewer():
    table = loans(600).assign(family=np.arange(600) // 4)
    table.loc[:11, "job"] = "astronaut"
    assert "astronaut" not in rf.fit(table, target="status", group="family", basis="linear").export("sql")
    assert "astronaut" in rf.fit(table, target="status", group="family", basis="linear", min_level_rows=3).export("sql")


def test_a_kernel_says_that_it_holds_rows():
    assert "holds training rows" in rf.fit(loans(200), basis="kernel", method="lda").summary()


@pytest.mark.parametrize("rows", [300, 30_000])
def test_fingerprints_know_a_table_and_no_single_row(rows):
    fitted, others = np.random.default_rng(0).normal(size=(2, rows, 4))
    prints = Fingerprints.of(fitted, rows)
    by_chance = prints.matches(others)
    assert by_chance.matched > 0.15 * by_chance.tested and prints.reused_share(by_chance, rows) == 0

    half = np.vstack([fitted[::2], others[::2]])
    assert prints.reused_share(prints.matches(half), rows) == pytest.approx(0.5, abs=0.1)


def edit(path, change):
    content = json.loads(Path(path).read_bytes())
    change(content["model"])
    Path("edited.json").write_text(json.dumps(content))
    return "edited.json"


def trees_of(model):
    return next(form for form in model["score"].get("parts", [model["score"]]) if form["form"] == "trees")


@pytest.fixture(scope="module")
def with_trees(tmp_path_factory):
    path = tmp_path_factory.mktemp("trees") / "m.json"
    rf.fit(loans(800), max_fpr=0.1, basis="trees").save(path)
    return path


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model["decision"]["cut"].update(upper=-3.0),
        lambda model: trees_of(model)["trees"][0]["leaves"].reverse(),
        lambda model: trees_of(model).update(trees=[]),
        lambda model: model["encoding"]["columns"][0].update(fill=0),
        lambda model: model["objective"]["parameters"].update(rate=0.01),
    ],
    ids=["threshold", "leaf", "no trees", "fill", "limit"],
)
def test_an_edited_model_scores_and_promises_nothing(with_trees, change):
    model = rf.load(edit(with_trees, change))
    model.save("again.json")
    for each in (model, rf.load("again.json")):
        assert each.certificate is None and each.assessment is None and "edited" in each.to_dict()["promise"]
        assert "guaranteed with" not in each.summary(verbose=True) + each.report()

    found = run("predict edited.json", write(loans(50, 1)))
    assert len(found.table) == 50 and "edited" in found.err


def test_an_edited_model_can_be_certified_again(with_trees):
    edit(with_trees, lambda model: model["decision"]["cut"].update(upper=-3.0))
    run("certify edited.json --out c.json", write(loans(1000, 1)))
    assert rf.load("c.json").certificate.guaranteed and not run("predict c.json data.csv --probability").err


def test_reformatting_is_no_edit(with_trees):
    def whole_numbers_bare(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    content = json.loads(with_trees.read_bytes(), parse_float=whole_numbers_bare)
    Path("m.json").write_text(json.dumps(content, sort_keys=True, separators=(",", ":")))
    assert rf.load("m.json").certificate.guaranteed


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "fit data.csv --method lda --out {}",
        "fit data.csv --method lda --report {}",
        "predict m.json data.csv --out {}",
        "export m.json --format sql --out {}",
        "export m.json --format python --out {}",
        "compare data.csv --method lda --splits 2 --plot {}.png",
        "compare data.csv --method lda --splits 2 --plot {}.pdf",
        "compare data.csv --method lda --splits 2 --plot {}.svg",
    ],
)
def test_an_output_replaces_only_an_empty_file_or_its_own_kind(command):
    run("fit --method lda --out m.json", write(loans(200)))
    command = command.format("mine")
    path = Path(command.split()[-1])
    path.write_text("name,phone\n")
    assert "--force" in refusal(command) and path.read_text() == "name,phone\n"

    run(command, "--force")
    run(command)
    path.write_text("")
    run(command)


def test_one_kind_of_output_does_not_replace_another():
    model = rf.fit(loans(200), method="lda")
    model.save("m.json")
    with pytest.raises(rf.InputError, match="`force`"):
        model.report("m.json")
    model.report("m.json", force=True)
    with pytest.raises(rf.InputError, match="`force`"):
        rf.save(model, "m.json")
