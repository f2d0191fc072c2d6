import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bsmkit.support.errors import InputError
from bsmkit.support.table_writing import table_writer
from bsmkit.support.tables import BATCH_ROWS, INDEX, Table

VALUES = np.round(np.random.default_rng(0).normal(size=(1000, 3)), 3)
LINES = [",".join(map(str, row)) for row in VALUES]


def read(path):
    table = Table(path)
    return table.names, np.concatenate([batch.numbers for batch in table.batches(table.names)])


def written(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , "),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text + "\n,,\n,,\n",
        lambda text: text.replace("\n", "\n \t \n", 3),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "\n\n" + text,
        lambda text: "My events\n" + text,
        lambda text: "My events, 2024\n\n" + text,
        lambda text: "My events,,\n,,\n" + text,
        lambda text: "# Exported\n# by: me\n" + text,
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: '"' + text.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, tmp_path):
    path = tmp_path / "it's [é]*.csv"
    path.write_bytes(saved("\n".join(["a,b,c", *LINES, ""])).encode())
    names, values = read(path)
    assert names == ["a", "b", "c"]
    assert values == pytest.approx(VALUES, abs=1e-6)


def test_compressed_and_parquet_tables_read_the_same(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress("\n".join(["a,b,c", *LINES]).encode()))
    pd.DataFrame(VALUES, columns=list("abc")).to_parquet(tmp_path / "t.parquet")
    for name in ("t.csv.gz", "t.parquet"):
        assert read(tmp_path / name)[1] == pytest.approx(VALUES, abs=1e-6)


def test_without_a_header_the_first_row_is_data_and_columns_go_by_position(tmp_path):
    path = written(tmp_path / "t.csv", LINES)
    assert len(read(path)[1]) == 1000
    assert [Table(path).find(place, "the label") for place in ("0", "-1")] == ["column0", "column2"]


@pytest.mark.parametrize(("first", "rows"), [("NA,1,2", 1001), ("0,1,2", 1000), (",a,1", 1000)])
def test_a_first_row_is_a_header_only_if_it_names_the_columns(first, rows, tmp_path):
    assert len(read(written(tmp_path / "t.csv", [first, *LINES]))[1]) == rows


def test_a_name_given_twice_keeps_both_columns_and_says_so(tmp_path):
    table = Table(written(tmp_path / "t.csv", ["pt,PT,pt", *LINES]))
    assert table.names == ["pt", "PT", "pt_2"]
    assert '"pt" twice' in table.notes[0]
    assert next(table.batches(["pt_2", "PT"])).numbers == pytest.approx(VALUES[:, [2, 1]], abs=1e-6)


@pytest.mark.parametrize("place", [0, 500, 1000])
@pytest.mark.parametrize(("row", "fault"), [("1,2", "fewer"), ("1,2,3,4", "more")])
def test_a_ragged_row_is_refused_with_its_line(place, row, fault, tmp_path):
    path = written(tmp_path / "t.csv", ["a,b,c", *LINES[:place], row, *LINES[place:]])
    with pytest.raises(InputError, match=f"t.csv, line {place + 2}: has {fault} fields"):
        read(path)


@pytest.mark.parametrize("cell", ["abc", "inf", "-Infinity", "1e400", "3 GeV"])
@pytest.mark.parametrize("place", [1, BATCH_ROWS + 7])
def test_what_is_no_finite_number_is_refused_with_its_row_and_column(cell, place, tmp_path):
    lines = ["a,b,c", *["1,2,3"] * (place - 1), f"1,{cell},3", *LINES]
    with pytest.raises(InputError, match=f'row {place} of the data, column "b": "{cell}"'):
        read(written(tmp_path / "t.csv", lines))


@pytest.mark.parametrize("cell", ["", " ", "NA", "NaN", "null"])
def test_an_empty_cell_is_missing(cell, tmp_path):
    _, values = read(written(tmp_path / "t.csv", ["a,b,c", f"1,{cell},3", *LINES]))
    assert np.argwhere(np.isnan(values)).tolist() == [[0, 1]]


def test_neither_a_class_name_nor_the_index_of_pandas_hides_what_a_first_row_is(tmp_path):
    assert not Table(written(tmp_path / "t.csv", ["1.5,2,signal", "2.5,3,other"])).has_header
    assert Table(written(tmp_path / "t.csv", [",0,1,2", "0,5,6,7"])).has_header


def test_a_title_is_passed_over_with_a_note_and_rows_of_numbers_never_are(tmp_path):
    table = Table(written(tmp_path / "t.csv", ["My events", "a,b,c", *LINES]))
    assert "passed over" in table.notes[0]
    with pytest.raises(InputError, match="line 2: has more fields"):
        read(written(tmp_path / "t.csv", ["a,b", *LINES]))


def test_a_column_is_found_in_any_letter_case_unless_two_would_fit(tmp_path):
    table = Table(written(tmp_path / "t.csv", ["Label,pT,PT", *LINES]))
    assert table.find("label", "the label") == "Label"
    with pytest.raises(InputError, match='no column "pt"'):
        table.find("pt", "the weight")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a;b\n1,234;5\n", '"1,234" is no finite number. Save the table with decimal points'),
        (b"a;b\n0,5;1.234\n", '"1.234" is no finite number. Other cells have decimal commas'),
        (b"a,b\r\n1,2\n3,4\r\n", "lines end in more than one way"),
        ("a,b\n1,2\n".encode("utf-16"), "not in UTF-8"),
        ("a,é\n1,2\n".encode("cp1252"), "not in UTF-8"),
        ("a,b\n1,2\n3,é\n".encode("cp1252"), "line 3: is not in UTF-8"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused_with_the_cause(content, cause, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "t.csv")


def test_a_column_name_is_no_sql(tmp_path):
    names = ["a'); select 1; --", 'b" from x; --', "$1"]
    with table_writer(tmp_path / "t.csv", pa.table({})) as write:
        write(pa.table(list(VALUES.T), names))
    assert read(tmp_path / "t.csv") == (names, pytest.approx(VALUES, abs=1e-6))


def test_written_text_runs_in_no_spreadsheet_and_numbers_stay(tmp_path):
    ids = pa.array(["=1+1", "-1", "@a", "'=b"]).dictionary_encode()
    with table_writer(path := tmp_path / "t.csv", pa.table({})) as write:
        write(pa.table({"=id": ids, "x": [-1, -2, -3, -4]}))
    assert path.read_text().split() == ["'=id,x", "'=1+1,-1", "-1,-2", "'@a,-3", "''=b,-4"]
    assert Table(path).names == ["=id", "x"]


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(
        st.tuples(
            st.floats(allow_nan=False, allow_infinity=False),
            st.text("a1.'\"=+-@,;\t\né ", min_size=1, max_size=6),
        ),
        min_size=1,
    ),
    name=st.sampled_from(["t.csv", "t.tsv"]),
)
def test_any_numbers_and_text_come_back_as_they_were_written(rows, name, tmp_path_factory):
    numbers, texts = map(list, zip(*rows, strict=True))
    with table_writer(path := tmp_path_factory.mktemp("any") / name, pa.table({})) as write:
        write(pa.table({"x": numbers, "id": texts}))
    (batch,) = Table(path).batches(["x"], ["id"], double=True)
    assert (batch.numbers[:, 0].tolist(), batch.stored[0].to_pylist()) == (numbers, texts)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet"])
def test_a_truncated_file_is_refused(name, tmp_path):
    frame, path = pd.DataFrame(np.tile(VALUES, (40, 1)), columns=list("abc")), tmp_path / name
    frame.to_parquet(path) if name == "t.parquet" else frame.to_csv(path, index=False)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    with pytest.raises(InputError, match=name):
        read(path)


def test_a_tsv_with_an_index_is_written_as_scanners_writes_it(tmp_path):
    block = pa.table({"mH1": [125.09, 0.1 + 0.2], "why": ["no_angles", None]})
    with table_writer(path := tmp_path / "t.tsv", block, index=True) as write:
        write(block)
        write(block)
    lines = path.read_text().splitlines()
    assert lines[:2] == ["\tmH1\twhy", "0\t125.09\tno_angles"]
    assert lines[4] == "3\t0.30000000000000004\t"
    assert Table(path).names == [INDEX, "mH1", "why"]


def test_a_column_of_lists_is_refused_as_text(tmp_path):
    lists = pa.table({"a": [[1, 2]]})
    with pytest.raises(InputError, match="parquet"), table_writer(tmp_path / "t.csv", lists):
        pass


def test_a_genuine_scanners_file_survives_reading_and_writing(shared, tmp_path):
    table = Table(source := shared / "scanners/genuine_N2HDMDarkD.tsv")
    with table_writer(copy := tmp_path / "t.tsv", pa.table({}), index=True) as write:
        for batch in table.batches([], table.names):
            write(pa.table(batch.stored, table.names))
    assert copy.read_text() == source.read_text()


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.parquet"])
def test_text_survives_however_late_it_needs_quotes(name, tmp_path):
    names, texts = ["x", 'a "b", c'], ["007", 'a, "b"\tc', "two\nlines"]
    with table_writer(tmp_path / name, pa.table({})) as write:
        write(pa.table([np.zeros(30_000), ["plain"] * 30_000], names))
        write(pa.table([np.ones(3), texts], names))
    table = Table(tmp_path / name)
    assert table.names == names
    *_, last = table.batches(["x"], names[1:])
    assert last.stored[0].to_pylist()[-3:] == texts
