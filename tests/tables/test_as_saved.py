"""Tables as other tools and other people write them."""

import bz2
import gzip
import lzma
import os
import sys
import zipfile
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

import rocfront as rf
from rocfront.tables import limits
from tests.helpers import assert_exports_agree, fitted, loans, notes_of, refusal, run, warnings_of, write


def kinds(data, **options):
    return {column.name: column.kind for column in rf.inspect(data, **options).columns}


def said(data, **options):
    reading = rf.inspect(data, **options)
    assert not reading.warnings
    return " ".join(reading.notes)


def rule(data, **options):
    return fitted(data, target="status", method="lda", **options).to_dict()["rule"]["coef"]


def zipped(content):
    with zipfile.ZipFile("made.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("loans/loans.csv", content)
        archive.writestr("__MACOSX/._loans.csv", "x")
    return Path("made.zip").read_bytes()


PACKERS = {
    "zip": zipped,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.slow
@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("packing", PACKERS)
def test_a_packed_table_is_the_plain_one_and_a_cut_one_is_refused(packing):
    packed = PACKERS[packing](Path(write(loans(1500))).read_bytes())
    Path("packed").write_bytes(packed)
    assert rule("packed") == pytest.approx(rule("data.csv"))
    Path("packed").write_bytes(packed[: len(packed) // 2])
    assert "packed is" in refusal("fit packed")


def test_a_zip_of_several_tables_or_of_too_much_is_refused(monkeypatch):
    Path("big.zip").write_bytes(zipped(b"a,b\n" + b"1,2\n" * 1000))
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 1000)
    assert "the limit is 1,000" in refusal("inspect big.zip")
    with zipfile.ZipFile("big.zip", "a") as archive:
        archive.writestr("other.csv", "a\n1\n")
    assert "'other.csv'" in refusal("inspect big.zip")


def test_json_lines():
    table = loans(300)
    Path("rows").write_bytes(gzip.compress(table.to_json(orient="records", lines=True).encode()))
    assert rule("rows") == pytest.approx(rule(table))
    Path("rows").write_text('{"a": 1}\n{"a": ')
    assert "damaged" in refusal("inspect rows")


@pytest.mark.parametrize("package", ["dta", "sav"])
def test_statistical_files_bring_their_value_labels_and_declared_missing_values(package):
    table = loans(300)
    coded = table.assign(
        status=(table.status == "bad") * 1.0,
        debt=table.debt.fillna(-9 if package == "sav" else np.nan),
        job=table.job.fillna(""),
    )
    declared = {"missing_ranges": {"debt": [-9]}} if package == "sav" else {}
    labels = {"status": {0: "good", 1: "bad"}, "age": {20: "youngest"}}
    getattr(pyreadstat, f"write_{package}")(coded, "file", variable_value_labels=labels, **declared)
    assert rule("file") == pytest.approx(rule(table))
    Path("file").write_bytes(Path("file").read_bytes()[:900])
    assert "damaged" in refusal("inspect file")


def test_a_sas_transport_file_and_the_missing_extra(monkeypatch):
    table = loans(200)[["income", "debt", "status"]]
    pyreadstat.write_xport(table, "file")
    assert rule("file") == pytest.approx(rule(table))
    Path("cut").write_bytes(Path("file").read_bytes()[:-1001])
    assert "cut off" in refusal("inspect cut")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert "pip install pyreadstat" in refusal("inspect file")


def test_a_partitioned_folder_has_its_partitions_as_columns_and_no_index():
    table = loans(600).sample(frac=1, random_state=0).set_index("age")
    table.to_parquet("folder", partition_cols=["owner"])
    found = kinds("folder")
    assert (found["owner"], found["age"], found["status"]) == ("categorical", "ignored", "target")
    assert rule("folder") == pytest.approx(rule(table))


def test_anything_with_arrows_stream_is_a_table_and_so_are_cuts_and_masks():
    table = loans(300)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        assert rule(connection.from_arrow(pa.table(table))) == pytest.approx(rule(table))
    assert kinds(table.assign(age=pd.cut(table.age, 3)))["age"] == "categorical"
    masked = np.ma.masked_equal([[1.5, 2.5], [-9, 3.5], [0.5, -9]], -9)
    assert [column.missing for column in rf.inspect(masked).columns] == [1, 1]


@pytest.mark.parametrize("mark", [".", ","])
def test_bounds_and_units_are_numbers(mark):
    table = loans(300, gaps=False).assign(debt=lambda t: t.debt.clip(0.15, 0.6))
    debt = table.debt.astype(str).replace({"0.15": "<0.15", "0.6": "≥ 0.6"}).str.replace(".", mark)
    dressed = table.assign(
        debt=debt, age=table.age.astype(str) + " yr", income=table.income.astype(str).str.replace(".", mark) + "kg"
    )
    dressed.to_csv("data.csv", sep=";", index=False)
    assert rule("data.csv") == pytest.approx(rule(table)) and "bounds" in said("data.csv")
    with pytest.raises(rf.InputError, match="'age' mixes units: 'lb' and 'yr'"):
        rule(dressed.assign(age=dressed.age.where(table.index > 3, "5 lb")))


def test_bands_written_as_bounds_stay_levels():
    assert set(
        kinds({"a": ["<30", ">=30"] * 9, "b": ["36 months", "60 months", "12 months"] * 6}, target="b").values()
    ) == {"categorical", "target"}


@pytest.mark.parametrize("cells", [["2,1", "2", "1,3"], ["0117", "0118", "0250"]])
def test_codes_that_would_be_read_as_numbers_draw_a_note(cells):
    write(loans(300).assign(age=cells * 100))
    assert "--categorical" in said("data.csv") and not said("data.csv", categorical="age")


def test_a_model_remembers_its_decimal_mark():
    table = loans(300)
    table.to_csv("train.csv", sep=";", decimal=",", index=False)
    model = rf.fit("train.csv", columns=["debt", "age"], decimal="comma")
    Path("new.csv").write_text('debt,age\n"1,234",40\n2,40\n')
    assert model.decision_function("new.csv") == pytest.approx(
        model.decision_function({"debt": [1.234, 2], "age": [40, 40]})
    )


def test_a_row_with_a_cell_too_many_is_refused_though_its_last_is_empty():
    Path("t.csv").write_text("a,b,note\n1.5,2,\n2.5,1,000,\n3.5,4,x\n4.5,7,\n")
    assert "line 3 has 4 cells" in refusal("inspect t.csv")


@pytest.mark.parametrize("batches", ["one", "many"])
@pytest.mark.parametrize(
    ("extra", "notice"),
    [
        ("Part two,,,,,,\n{header}\n", "header comes again"),
        ("# checked, in May\n", "Comments"),
        ("(600 rows)\n", "footer"),
        ("(600 rows),,,,,,\n", "footer"),
    ],
)
def test_lines_that_are_no_rows_are_skipped_and_said(extra, notice, batches, request):
    if batches == "many":
        request.getfixturevalue("small_batches")
    lines = Path(write(loans(600))).read_text("utf-8").splitlines(keepends=True)
    lines.insert(len(lines) if "rows" in extra else 400, extra.format(header=lines[0].strip()))
    Path("odd.csv").write_text("".join(lines), "utf-8")
    assert rule("odd.csv") == pytest.approx(rule("data.csv")) and notice in said("odd.csv")


def test_a_second_header_line_and_a_totals_row_are_skipped_and_said():
    lines = Path(write(loans(50))).read_text("utf-8").splitlines()
    Path("t.csv").write_text(
        "\n".join([lines[0], "code,euro,share,years,kind,flag,state", *lines[1:], "Total,9,9,9,,,"]), "utf-8"
    )
    assert "header takes 2 lines" in said("t.csv") and "totals was skipped" in said("t.csv")
    assert rf.inspect("t.csv").rows == 50


@pytest.mark.parametrize(
    ("line", "style", "cell"), [('"a \\"b\\" c"\t1.5', "backslash", 'a "b" c'), ('"5 disk\t1.5', "none", '"5 disk')]
)
def test_other_quotes_are_refused_with_the_option_that_reads_them(line, style, cell):
    Path("t.csv").write_text(f"name\tx\nplain\t2.5\n{line}\nplain\t3.5\n".replace("\t", ","))
    assert f"--quotes {style}" in refusal("inspect t.csv")
    assert rf.read_table("t.csv", quotes=style)["name"][1].as_py() == cell


def test_row_numbers_long_numbers_and_dates_are_no_measurements():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "n": np.delete(np.arange(1, 62), 30),
            "phone": rng.integers(2 * 10**9, 9 * 10**9, 60),
            "seen": pd.date_range("2020-01-23", periods=60).strftime("%d%b%Y").str.upper()[np.arange(60) % 9],
            "month": pd.period_range("2020-01", periods=60, freq="M"),
            "x": rng.normal(size=60),
        }
    )
    table.to_parquet("t.parquet")
    for data in (table, "t.parquet"):
        assert [name for name, kind in kinds(data).items() if kind not in ("ignored", "date")] == ["x"]


def test_levels_that_differ_only_in_case_are_kept_apart():
    rng = np.random.default_rng(0)
    gene = rng.choice(["AA", "Aa", "aa"], 600)
    table = pd.DataFrame(
        {"gene": gene, "x": rng.normal(size=600), "ill": rng.random(600) < np.where(gene == "aa", 0.9, 0.1)}
    )
    model, unasked = rf.fit(table, keep_case="gene"), rf.fit(table)
    assert "kept apart in 'gene'" in notes_of(unasked)
    assert unasked.decision_function(table) == pytest.approx(model.decision_function(table))
    assert model.assessment.auc.value > 0.8
    assert_exports_agree(model, table[:30])


def test_na_is_a_level_where_the_format_has_nulls_of_its_own():
    table = loans(600).assign(job=lambda t: t.job.replace("none yet", "NA"))
    table.to_parquet("t.parquet")
    model = rf.fit("t.parquet", basis="linear")
    assert {"job = NA", "job is missing"} <= set(model.to_dict()["rule"]["coef"])
    assert model.decision_function(write(table)) == pytest.approx(model.decision_function(table))
    assert_exports_agree(model, table[:60])


def test_a_sentinel_can_be_for_one_column():
    table = loans(300, gaps=False).assign(
        age=lambda t: t.age.mask(t.index < 9, -1), debt=lambda t: t.debt.mask(t.index > 295, -1)
    )
    for options in ({"na": {"age": [-1]}}, {"na": "age=-1"}):
        assert [c.missing for c in rf.inspect(write(table), **options).columns if c.name in ("debt", "age")] == [0, 9]
    assert_exports_agree(fitted(table, na="age=-1"), pd.concat([table[:12], table[-5:]]))


@pytest.mark.parametrize("labels", [("Y", "N"), ("present", "absent")])
def test_a_rarer_label_that_sounds_negative_is_not_the_positive(labels):
    model = fitted(loans(200).replace({"good": labels[0], "bad": labels[1]}))
    assert model.positive == labels[0] and not warnings_of(model)


def test_durations_have_one_unit():
    table = loans(300).assign(debt=lambda t: pd.to_timedelta((1000 * t.debt).round(), "s"))
    model = rf.fit(table.astype({"debt": "timedelta64[ms]"}))
    assert model.decision_function(table.astype({"debt": "timedelta64[ns]"})) == pytest.approx(
        model.decision_function(table)
    )


def test_a_sheet_is_read_as_a_person_sees_it():
    book = openpyxl.Workbook()
    book.active.append(["id", "x", "label"])
    for i in range(30):
        book.active.append(
            ["#N/A"] * 3 if i == 7 else [40012345679 + i, i / 7, "ab"[i % 2], *(["see me"] * (i in (3, 4)))]
        )
    hidden = book.create_sheet("old")
    hidden.sheet_state = "hidden"
    for i in range(99):
        hidden.append([i, i, i])
    book.save("t.xlsx")
    reading = rf.inspect("t.xlsx")
    assert (reading.rows, reading.target) == (30, "label") and "2 cells to the right" in reading.notes[0]
    run("fit t.xlsx --method lda --out m.json")
    assert run("predict m.json t.xlsx --keep id").out.splitlines()[1].endswith(",40012345679")


def test_arff_with_tabs_comments_dates_and_weights():
    head = "@relation r\n@attribute d date yyyyMM\n@attribute x real\n@attribute c {a,b} % was {c}\n@data\n"
    Path("t.arff").write_text(head + "202001\t1.5\ta\n202002\t2.5\tb % two\n")
    assert kinds("t.arff") == {"d": "ignored", "x": "numeric", "c": "target"}
    Path("t.arff").write_text(head + "202001,1.5,a,{3}\n")
    assert "weight in braces" in refusal("inspect t.arff")


def test_a_heading_is_no_signature_and_a_huge_cell_is_located():
    table = loans(200).rename(columns={"id": "PAR1"})
    assert kinds(write(table))["PAR1"] == "ignored"
    table.loc[70, "income"] = 1e300
    assert "line 72, column 'income'" in refusal("fit", write(table))


def test_a_shuffled_dask_frame_is_read_once(capped):
    from dask import config, dataframe

    reads = []

    def part(seed):
        reads.append(seed)
        return loans(30, seed)

    with config.set(scheduler="synchronous"):
        frame = dataframe.from_map(part, range(6), meta=loans(1)[:0]).shuffle("age", shuffle_method="tasks")
        assert len(rf.load(capped).predict(frame)) == 180
    assert len(reads) == 6


@pytest.mark.slow
def test_a_cluster_leaves_the_thread_settings_as_they_were():
    before = {name: value for name, value in os.environ.items() if "THREADS" in name}
    rf.fit(write(loans(200)), method="lda", workers=1)
    assert {name: value for name, value in os.environ.items() if "THREADS" in name} == before


def test_another_unit_than_in_training_is_refused():
    table = loans(300)
    model = fitted(table.assign(income=[f"{value} kg" for value in table.income]))
    with pytest.raises(rf.InputError, match="'income' had 'kg' in training, and has 'lb'"):
        model.predict(table.assign(income=[f"{value} lb" for value in table.income]))


def test_a_databases_intervals_and_a_frames_bands_score_as_the_frame_does():
    table = loans(300).assign(wait=lambda t: pd.to_timedelta(t.income, unit="min"), band=lambda t: pd.cut(t.age, 3))
    waits = table[["wait", "status"]]
    model = rf.fit(waits)
    assert model.decision_function(duckdb.from_df(waits)) == pytest.approx(model.decision_function(waits))
    model = rf.fit(table[["band", "income", "status"]])
    assert model.decision_function(write(table)) == pytest.approx(model.decision_function(table))


def test_joined_files_with_byte_order_marks_are_one_table():
    table = loans(400)
    Path("joined.csv").write_text("".join("\ufeff" + half.to_csv(index=False) for half in (table[:200], table[200:])))
    assert rule("joined.csv") == pytest.approx(rule(table))


def test_a_sheets_totals_row_is_skipped_by_predict_too(capped):
    table = loans(50)
    pd.concat([table, pd.DataFrame({"id": ["Total"], "income": [table.income.sum()]})]).to_excel("t.xlsx", index=False)
    outcome = run("predict", capped, "t.xlsx")
    assert "totals was skipped" in outcome.err and len(outcome.table) == 50
