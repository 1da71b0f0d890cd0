import bz2
import gzip
import logging
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

from neuroevo.data.reader import read_table
from neuroevo.data.units import Quantity
from neuroevo.errors import InputError

CLEAN = """\
city,joined,amount,member,churn
Köln,2024-01-31,1234.5,true,yes
New York,2024-02-01,,false,no
Köln,2023-12-05,-0.25,true,no
"""


@pytest.fixture
def read(tmp_path, caplog):
    caplog.set_level(logging.INFO)

    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


@pytest.fixture
def column(read):
    def column(*cells, **options):
        values = read("x;n\n" + "".join(f"{cell};1\n" for cell in cells), **options)["x"]
        return [None if pd.isna(value) else value for value in values]

    return column


def test_clean_file(read):
    frame = read(CLEAN)
    assert frame.index.tolist() == [2, 3, 4]
    assert [dtype.kind for dtype in frame.dtypes] == list("OMfbO")
    assert frame.loc[2].tolist() == ["Köln", pd.Timestamp("2024-01-31"), 1234.5, True, "yes"]


VARIANTS = {
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "european": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "spaces": CLEAN.replace(",", " , "),
    "title": "churn\nExported,today\n\n" + CLEAN,
    "padded title": "Report,churn,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("yes\n", "yes\n\n,,,,\n  \n") + ",,,,,,\n\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "separator after rows": CLEAN.replace("yes", "yes,").replace("no\n", "no,\n"),
    "case": CLEAN.replace("churn", "CHURN").replace("Köln,2023", "köln,2023").replace("true", "TRUE"),
    "missing": CLEAN.replace(",,", ",n.a.,"),
    "dates": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "1/2/2024"),
    "totals": CLEAN + "Total,,1234.25,,\n",
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_like_the_clean_file(read, variant):
    frame = read(VARIANTS[variant], expect=["churn"])
    pd.testing.assert_frame_equal(frame.reset_index(drop=True), read(CLEAN).reset_index(drop=True))


@pytest.mark.parametrize(("suffix", "module"), [("GZ", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(read, suffix, module):
    packed = module.compress(CLEAN.encode())
    pd.testing.assert_frame_equal(read(packed, f"table.csv.{suffix}"), read(CLEAN))
    with pytest.raises(InputError, match="cannot be read"):
        read(packed[:-20], f"table.csv.{suffix}")


def test_zip(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "table.zip", "w") as archive:
        archive.writestr("table.csv", CLEAN)
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.zip"), read(CLEAN))


def test_numbers_may_name_columns(read):
    assert read("0,1,2\n5,1,2\n0,7,0\n", expect=["2"])["2"].tolist() == [2, 0]


def test_index_counts_lines_not_rows(read):
    assert read('Notes\n\na,b\n"two\n\nlines",1\n\nlast,2\n')["b"].to_dict() == {4: 1, 8: 2}


@pytest.mark.parametrize(("content", "values"), [("x\nred\ntan\n", ["red", "tan"]), ("x\n1,5\n2\n", [1.5, 2])])
def test_one_column(read, content, values):
    assert read(content, expect=["x"])["x"].tolist() == values


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1.234", "0.5"], {}, [1.234, 0.5]),
        (["1.234", "1.234.567"], {}, [1234, 1234567]),
        (["1.234", "5"], {"decimal": ","}, [1234, 5]),
        (["1,234", "5"], {"decimal": ","}, [1.234, 5]),
        (["1\u00a0234,5", "\u22122", "(3)", "4-", "1,5e3"], {}, [1234.5, -2, -3, -4, 1500]),
        (["$1,200.50", "-$3", "#DIV/0!", "None"], {}, [1200.5, -3, None, None]),
        (["NA", "US", "DE", ""], {}, ["NA", "US", "DE", None]),
        (["NA", "None", "Brick", "?"], {}, [None, "None", "Brick", None]),
        (["YES", "NO", "NA"], {}, ["YES", "NO", None]),
        (["True", "", "FALSE"], {}, [True, None, False]),
        (["a", "A", "A"], {"merge_levels": False}, ["a", "A", "A"]),
        (["007", "NA", "1.50", ""], {"text": ["x"]}, ["007", "NA", "1.50", None]),
        (["new  york", "NA", "N/A", "Rome"], {"levels": {"x": ["New York", "NA"]}}, ["New York", "NA", None, "Rome"]),
    ],
)
def test_values(column, cells, options, values):
    assert column(*cells, **options) == values


@pytest.mark.parametrize(
    "cell",
    [
        "2024-02-01T15:30:00+01:00",
        "2024/2/1 14:30",
        "01.02.24 14:30",
        "1-Feb-24 14:30",
        "Thu, February 1st, 2024 2:30 PM",
    ],
)
def test_dates(column, cell):
    assert column(cell, "-", date_order="dmy") == [pd.Timestamp("2024-02-01 14:30"), None]


def test_other_columns_settle_an_ambiguous_one(read):
    frame = read("a;b;c;d\n1.234;0,5;01/02/2024;12/31/2024\n")
    assert (frame.loc[2, "a"], frame.loc[2, "c"]) == (1234, pd.Timestamp("2024-01-02"))
    assert read("a,b\n1.234,x\n?,y\n-,z\n").loc[2, "a"] == 1.234


def test_doubt_far_below_the_header_is_found(column):
    assert column(*range(1000), "1.000", decimal=",")[-1] == 1000
    with pytest.raises(InputError, match="line 1002, column 'x': 'ten' is not a number"):
        column(*range(1000), "ten")


def test_a_few_numbers_with_a_repeated_word_are_levels_aloud(column, caplog):
    assert column(*["0", "1", "2", "3+"] * 2)[:4] == ["0", "1", "2", "3+"]
    assert "line 5, column 'x': '3+' is not a number, so the column is read as categories" in caplog.text


def test_unwanted_columns_cannot_fail(read):
    frame = read("when,B,a,when\n01/02/2024,1,,x\n", expect=["a", "b"], extras=False)
    np.testing.assert_array_equal(frame[["a", "b"]], [[np.nan, 1]])
    assert frame.shape == (1, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n\n", "no rows below its header"),
        ("xx,y\n1,2\n", "line 1: there is no column 'x'. Did you mean 'xx'"),
        ("5.1,3,setosa\n4.9,2,setosa\n", "has no header: line 1 holds values"),
        ("1,o\n2,x\n3,x\n4,x\n5,o\n", "has no header: line 2"),
        ("red,big\nred,small\ntan,big\n", "has no header"),
        ("town,2023,2024,area\nAby,1,2,3\n", "there is no column 'x'"),
        ("x,y,y\n1,2,3\n", "two columns are named 'y'"),
        ("x,y\n1,2\n3\n", "line 3: the header on line 1 has 2 columns, and this row 1"),
        ('x,y\n"1",2\n3,4,5\n', "line 3: .* this row 3"),
        ('x,y\n1,"a\n2,"b\n3,c\n', "line 2: a quoted value does not end"),
        ("x,y\n01/02/2024,1\n", "line 2, column 'x': '01/02/2024' .* task.date_order"),
        ('x,y\n7,1\n"1,234",1\n', "line 3, column 'x': '1,234' .* task.decimal"),
        ("x;y\n1.234;1\n", "'1.234' .* task.decimal"),
        ("x;y\n1.5;1\n2.5;1\n3,5;1\n", "line 4, column 'x': '3,5' is not a number with a decimal point"),
        ("x,y\n5 kg,1\n6 kg,1\n7 lb,1\n", "'7 lb' is not a number"),
        ("x,y\n2024-01-01,1\n2024-01-02,1\n2024-02-30,1\n", "line 4, column 'x': '2024-02-30' is not a date"),
        (bytes(range(256)) * 9, "is not text"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, expect=["x"])


def test_files_that_cannot_be_read(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match=r"Save the table as \.xlsx or CSV"):
        read("PK", "table.xls")
    monkeypatch.setattr("neuroevo.data.text_file.MAX_BYTES", 10)
    monkeypatch.setattr("neuroevo.data.text_file._TRUSTED_BYTES", 5)
    with pytest.raises(InputError, match="holds more than"):
        read(CLEAN)


def test_the_usual_size_of_a_column_is_not_that_of_one_phase_of_its_cycle():
    assert Quantity.of(np.tile([1.0, 500.0], 7_500)) == ("", 1, 500)


def test_numbers_are_noticed_among_words_that_alternate_with_them(column, caplog):
    column(*[f"{i}.5" if i % 2 else f"w{i}" for i in range(150)], *["1.5"] * 9)
    assert "is not a number, so the column is read as categories" in caplog.text


def test_a_warning_does_not_print_a_whole_review(column, caplog):
    column("good " * 500, "Good " * 500, "bad")
    assert "spellings merged" in caplog.text and len(caplog.text) < 700
