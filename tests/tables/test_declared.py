"""What a typed file declares of its columns: orders, labels, dates, structures and lists."""

import datetime
import json
import pickle
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from dask import dataframe
from pyarrow import parquet
from scipy import sparse

import rocfront as rf
from rocfront.dataset.tally import Tally
from rocfront.tables.digests import Digests
from rocfront.tables.options import ReadOptions
from rocfront.tables.sparse_rows import as_csr, as_sparse_rows, is_sparse_rows
from rocfront.tables.table import ColumnQuery, open_table
from tests.helpers import fitted, loans, run, write


def source_of(data):
    with open_table(data, ReadOptions()) as table:
        return table.sources[0]


def batches_of(data, text=(), verbatim=()):
    with open_table(data, ReadOptions()) as table:
        return list(table.batches(ColumnQuery(tuple(table.names), frozenset(text), tuple(verbatim))))


def cells_of(data, **keywords):
    return pa.concat_tables(pa.table(batch.chunk.columns) for batch in batches_of(data, **keywords)).to_pydict()


def on_dask(frame):
    with dask.config.set({"dataframe.convert-string": False}):
        return dataframe.from_pandas(frame, npartitions=2)


def as_json_lines(frame):
    Path("t").write_text(frame.to_json(orient="records", lines=True))
    return "t"


def as_feather(frame):
    table = pa.table(frame)
    with pa.ipc.new_file("t", table.schema) as writer:
        writer.write_table(table)
    return "t"


TYPED = {
    "pandas": lambda frame: frame,
    "arrow": pa.table,
    "parquet": lambda frame: frame.to_parquet("t", row_group_size=2) or "t",
    "feather": as_feather,
    "dask": on_dask,
}
NESTED = TYPED | {
    "polars": pl.from_pandas,
    "records": lambda frame: frame.to_dict("records"),
    "json lines": as_json_lines,
    "json array": lambda frame: frame.to_json("t", orient="records", indent=2) or "t",
}


@pytest.mark.parametrize("form", TYPED)
def test_an_ordered_category_keeps_its_order(form):
    size = pd.Categorical(["XL", "S ", "M", "M"], ["S ", "M", "L", "XL"], ordered=True)
    data = TYPED[form](pd.DataFrame({"size": size, "colour": pd.Categorical(list("rgbb"))}))
    assert source_of(data).ordered == {"size": ["S", "M", "L", "XL"]}
    assert cells_of(data, text=["size"])["size"] == ["XL", "S", "M", "M"]


def test_an_enum_and_bands_are_ordered():
    frame = pl.DataFrame({"risk": pl.Series(["high", "low"], dtype=pl.Enum(["low", "mid", "high"]))})
    frame.write_parquet("t.parquet")
    frame.write_ipc("t.arrow")
    for data in (frame, "t.parquet", "t.arrow"):
        assert source_of(data).ordered == {"risk": ["low", "mid", "high"]}

    bands = pd.DataFrame({"age": pd.cut([30, 5], [0, 9, 100])})
    assert source_of(bands).ordered["age"] == cells_of(bands, text=["age"])["age"][::-1]


def test_an_ordinal_of_spss_rises_by_its_codes_without_its_labelled_missing_values():
    labels = {"mood": {3: "glad", 1: "sad", 2: "calm", 8: "refused", 9: "not asked"}}
    pyreadstat.write_sav(
        pd.DataFrame({"mood": [3.0, 9, 1, 8]}),
        "t",
        variable_value_labels=labels,
        missing_ranges={"mood": [{"lo": 8, "hi": 9}]},
        variable_measure={"mood": "ordinal"},
    )
    assert source_of("t").ordered == {"mood": ["sad", "calm", "glad"]}
    assert rf.read_table("t")["mood"].to_pylist() == ["glad", None, "sad", None]


@pytest.mark.parametrize("package", ["dta", "sav"])
def test_a_labelled_column_scores_alike_whichever_codes_a_file_holds(package):
    table = loans(400).assign(scale=lambda t: t.age // 10 - 1.0, kind=lambda t: 1.0 + (t.owner == "yes"))
    table = table[["scale", "kind", "status"]]

    def saved(rows):
        labels = {"scale": {1: "least", 5: "most"}, "kind": {1: "rents", 2: "owns"}}
        getattr(pyreadstat, f"write_{package}")(rows, "t", variable_value_labels=labels)
        return "t"

    model = fitted(saved(table), method="lda")
    expected, at_the_ends = model.decision_function("t"), table.scale.isin([1, 5])
    assert model.decision_function(saved(table[at_the_ends])) == pytest.approx(expected[at_the_ends])

    table.loc[0, "kind"] = 7
    with pytest.warns(rf.RocfrontWarning):
        assert model.decision_function(saved(table))[1:] == pytest.approx(expected[1:])


def test_statas_dates_are_dates_in_every_unit():
    units = ["td", "tc", "tw", "tm", "tq", "th"]
    days = pd.to_datetime(["2021-08-18 09:30", "1959-12-31 00:00", None])
    pd.DataFrame(dict.fromkeys(units, days)).to_stata("t", convert_dates={u: u for u in units}, write_index=False)
    expected = pd.read_stata("t")
    for unit, cells in cells_of("t").items():
        assert pd.to_datetime(cells).tolist() == expected[unit].tolist()

    pyreadstat.write_dta(pd.DataFrame({"day": [366.0]}), "t", variable_format={"day": "%tdDD/NN/CCYY"})
    assert cells_of("t") == {"day": ["1961-01-01"]}


def test_a_month_of_spss_is_a_date():
    seconds = (datetime.date(2021, 8, 1) - datetime.date(1582, 10, 14)).total_seconds()
    pyreadstat.write_sav(pd.DataFrame({"month": [seconds]}), "t", variable_format={"month": "MOYR8"})
    assert cells_of("t") == {"month": ["2021-08-01"]}


def test_a_zoned_time_arrives_by_its_own_clock():
    frame = pd.DataFrame({"at": pd.to_datetime(["2024-03-01 23:30"]).tz_localize("Asia/Tokyo")})
    assert cells_of(frame)["at"][0].startswith("2024-03-01 23:30:00")


@pytest.mark.parametrize("form", NESTED)
def test_nested_fields_have_dotted_names(form):
    people = [{"eye": {"left": 1.5, "right": 2.5}, "town": "Hull"}, None, {"town": "York"}, None]
    assert cells_of(NESTED[form](pd.DataFrame({"who": people, "x": [1, 2, 3, 4]}))) == {
        "who.eye.left": [1.5, None, None, None],
        "who.eye.right": [2.5, None, None, None],
        "who.town": ["Hull", None, "York", None],
        "x": [1, 2, 3, 4],
    }


def test_nested_json_gives_the_model_of_the_flat_table():
    table = loans(300)[["income", "job", "status"]]
    records = [{"a": {"income": row.income, "job": row.job}, "status": row.status} for row in table.itertuples()]
    Path("t").write_text("\n".join(map(json.dumps, records)))
    expected = fitted(table, method="lda").decision_function(table)
    assert fitted("t", method="lda").decision_function(records) == pytest.approx(expected)


@pytest.mark.parametrize("indent", [None, 2])
def test_the_records_within_a_wrapper_are_the_rows(indent):
    Path("t").write_text(json.dumps({"count": 2, "page": {"data": [{"x": 1.5}, {"x": 2.5}]}}, indent=indent))
    assert cells_of("t") == {"x": [1.5, 2.5]}


def test_one_record_with_a_models_columns_is_no_wrapper(capped):
    table = loans(1, gaps=False)
    Path("t").write_text(json.dumps(table.to_dict("records")[0] | {"payments": [{"sum": 1}, {"sum": 2}]}))
    assert run("predict", capped, "t").out == run("predict", capped, write(table)).out


def test_a_field_of_two_types_within_a_frames_dicts_is_read():
    assert cells_of(pd.DataFrame({"a": [{"b": 1}, {"b": "x"}, None]})) == {"a.b": ["1", "x", None]}


def test_a_field_that_dask_meets_late_is_refused():
    with pytest.raises(rf.InputError, match=r"'a\.c' in a later partition"):
        cells_of(on_dask(pd.DataFrame({"a": [{"b": 1}, {"c": 2}]})))


def test_json_keeps_long_ids_and_dates_as_written_and_takes_nan():
    Path("t").write_text(
        '{"id": 98765432109876543210, "day": "2024-01-02", "x": NaN, "code": 1}\n'
        '{"id": 98765432109876543211, "day": "2024-01-03", "x": 2, "code": "b"}\n'
    )
    cells = cells_of("t", verbatim=["id"])
    assert cells["=id"] == ["98765432109876543210", "98765432109876543211"]
    assert (cells["day"], cells["x"], cells["code"]) == (["2024-01-02", "2024-01-03"], [None, 2], ["1", "b"])


@pytest.mark.parametrize("form", NESTED)
@pytest.mark.parametrize("text", [[], ["v"]])
def test_lists_of_numbers_stay_lists_and_others_are_json(form, text):
    lists = [[1.5, 2.0], None, [], [3.0, None]]
    data = NESTED[form](pd.DataFrame({"v": lists, "tags": [["a", "é"], None, ["b"], ["c"]]}))
    assert {batch["v"].type for batch in batches_of(data, text)} == {pa.large_list(pa.float64())}

    cells = cells_of(data, text=text, verbatim=["v"])
    assert cells["v"] == lists == [cell and json.loads(cell) for cell in cells["=v"]]
    assert cells["tags"] == ['["a", "é"]', None, '["b"]', '["c"]']


def test_arrays_of_any_width_and_type_are_lists():
    mixed = pd.DataFrame({"v": [np.array([1, 2], "f4"), np.nan, np.array([3, 4])]})
    fixed = pl.DataFrame({"v": pl.Series([[1, 2], None, [3, 4]], dtype=pl.Array(pl.Int8, 2))})
    assert cells_of(mixed) == cells_of(fixed) == {"v": [[1, 2], None, [3, 4]]}
    with pytest.raises(rf.InputError, match="row 3, column 'v': the value is infinity"):
        cells_of({"v": [[1.0], [], [2.0, np.inf]]})


@pytest.mark.parametrize("form", TYPED)
def test_long_lists_make_short_chunks(form):
    vectors = np.random.default_rng(0).normal(size=(1400, 768))
    frame = pd.DataFrame({"v": list(vectors), "x": 1.5})
    data = parquet.write_table(pa.table(frame), "t") or "t" if form == "parquet" else TYPED[form](frame)
    batches = batches_of(data)
    assert source_of(data).numbers_per_row == 769 and max(map(len, batches)) < 700
    assert np.array_equal(np.concatenate([batch["v"].flatten() for batch in batches]), vectors.ravel())
    assert Tally.of(batches[0], ["v", "x"]).bare == {"x"}


def test_a_digest_covers_lists_and_sparse_rows():
    tables = [{"v": [[1, 2], [3]]}, {"v": [[1], [2, 3]]}, {"v": [[1, 2], [4]]}, {"v": [[1, 2], None]}]
    tables += [sparse.csr_array(rows) for rows in ([[1, 0]], [[0, 1]], [[2, 0]], [[1, 0, 0]])]
    digests = [source_of(table).digest(Digests()) for table in tables]
    assert len(set(digests)) == len(tables)
    assert source_of({"w": [[1.0, 2.0], [3.0]]}).digest(Digests()) == digests[0]


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
def test_a_sparse_matrix_is_one_column(form, kind, small_batches):
    matrix = kind(sparse.random(600, 5000, density=0.001, random_state=np.random.default_rng(0)))
    source = source_of(matrix.asformat(form))
    assert (source.names, source.numbers_per_row) == (["matrix"], 5)
    cells = pa.concat_arrays([batch["matrix"] for batch in batches_of(matrix.asformat(form), text=["matrix"])])
    assert is_sparse_rows(cells.type) and (as_csr(cells) != matrix).nnz == 0


def test_sparse_rows_keep_their_width_and_sum_duplicates():
    matrix = sparse.coo_array((np.array([100, 100, 7], "i1"), ([0, 0, 2], [1, 1, 0])), shape=(3, 4))
    dense, cells = np.array([[0, 200, 0, 0], [0] * 4, [7, 0, 0, 0]]), as_sparse_rows(matrix)
    for rows, some in [
        ([1, 2], cells[1:]),
        ([2, 0], cells.take([2, 0])),
        ([1], cells.filter([False, True, False])),
        ([], cells[:0]),
        ([0, 1, 2], pickle.loads(pickle.dumps(cells))),
    ]:
        assert np.array_equal(as_csr(some).toarray(), dense[rows])
    assert matrix.nnz == 3 and not is_sparse_rows(pa.large_list(pa.float64()))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_sparse_matrix_must_be_finite(value):
    with pytest.raises(rf.InputError, match="row 2, column 3"):
        as_sparse_rows(sparse.csr_array([[1, 0, 0], [0, 0, value]]))
