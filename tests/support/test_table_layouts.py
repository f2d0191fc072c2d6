"""Space-separated tables, commented headers and the spelling of column names."""

import gzip

import numpy as np
import pandas as pd
import pytest

from bsmkit.support.errors import InputError
from bsmkit.support.table_names import match_names
from bsmkit.support.tables import INDEX, Table

VALUES = np.round(np.random.default_rng(0).normal(0, 20, size=(1200, 3)), 3)
FRAME = pd.DataFrame(VALUES, columns=list("abc"))
SPACED = FRAME.to_csv(sep=" ", index=False)
ALIGNED = FRAME.to_string(index=False)


def read_values(path):
    table = Table(path)
    return table.names, np.concatenate([batch.numbers for batch in table.batches(table.names)])


@pytest.mark.parametrize(
    "text",
    [
        SPACED,
        ALIGNED,
        "\ufeff" + ALIGNED.replace("\n", "  \r\n"),
        "\n\nMy events, 2024 run\n\n" + SPACED + "\n  \n",
        "# Exported\n# by: me\n" + ALIGNED,
        SPACED.replace(".", ","),
        SPACED.replace("a b c", '"a" "b" "c"'),
    ],
    ids=["single", "aligned", "crlf", "title", "comments", "decimal_commas", "quoted"],
)
def test_space_separated_table_equals_csv(text, tmp_path):
    (tmp_path / "t.txt").write_bytes(text.encode())
    assert read_values(tmp_path / "t.txt") == (list("abc"), pytest.approx(VALUES, abs=1e-5))


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("header", ["a,b,c", "a b c", "a\tb\tc", "run 7\n\na, b, c"])
def test_savetxt_header_names_columns(header, delimiter, tmp_path):
    np.savetxt(tmp_path / "t.txt", VALUES, delimiter=delimiter, header=header)
    assert read_values(tmp_path / "t.txt") == (list("abc"), pytest.approx(VALUES, abs=1e-5))


@pytest.mark.parametrize("delimiter", [" ", ","])
def test_first_row_of_integers_below_commented_header_is_data(delimiter, tmp_path):
    values = np.arange(12).reshape(4, 3)
    np.savetxt(tmp_path / "t.txt", values, fmt="%d", delimiter=delimiter, header="a,b,c")
    assert read_values(tmp_path / "t.txt") == (list("abc"), pytest.approx(values))


def test_compressed_table_without_header_keeps_first_row(tmp_path):
    (tmp_path / "t.txt.gz").write_bytes(gzip.compress(ALIGNED.partition("\n")[2].encode()))
    names, values = read_values(tmp_path / "t.txt.gz")
    assert (names[0], values) == ("column0", pytest.approx(VALUES, abs=1e-5))


@pytest.mark.parametrize("text", [FRAME.to_string(), FRAME.to_csv(sep=" ")], ids=["aligned", "csv"])
def test_unnamed_index_does_not_shift_columns(text, tmp_path):
    (tmp_path / "t.txt").write_text(text)
    names, values = read_values(tmp_path / "t.txt")
    assert (names, values[:, 1:]) == ([INDEX, *"abc"], pytest.approx(VALUES, abs=1e-5))


def test_single_space_separator_keeps_empty_and_quoted_fields(tmp_path):
    frame = FRAME.mask(FRAME > 30).assign(**{"sample name": 'tt "bar"'})
    frame.to_csv(tmp_path / "t.txt", sep=" ", index=False)
    (batch,) = Table(tmp_path / "t.txt").batches(list("abc"), ["sample name"])
    np.testing.assert_allclose(batch.numbers, frame[list("abc")], atol=1e-5)
    assert set(batch.stored[0].to_pylist()) == {'tt "bar"'}


@pytest.mark.parametrize("index", [1, 500, 1150])
@pytest.mark.parametrize("line", ["1.5  2.5", "1.5 2.5 3.5 4.5"])
def test_ragged_line_is_rejected_with_line_number(index, line, tmp_path):
    lines = ALIGNED.splitlines()
    (tmp_path / "t.txt").write_text("\n".join([*lines[:index], "", line, *lines[index:]]))
    with pytest.raises(InputError, match=rf"line {index + 2}: has \d space-separated fields"):
        read_values(tmp_path / "t.txt")


def test_names_match_across_letter_case_only_if_unambiguous():
    assert match_names(["pt", "# eta"], ["PT", "Eta"]) == {"pt": "PT", "# eta": "Eta"}
    assert match_names(["pt", "PT"], ["pt"]) == {"pt": "pt"}
    assert match_names(["pt"], ["PT", "pT"]) == {}
