import gzip
import subprocess
import sys
import zipfile
from datetime import datetime, time
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import InputError, run
from neuroevo.data.reader import read_file, read_table

ARFF = r"""% A comment
@RELATION people
@attribute 'full name' string
@ATTRIBUTE age NUMERIC % years
@attribute grade {3, 1,
  2}
@attribute seen date "d/M/yyyy"

@data
'Zoë \'Z\', Jr', 31.250, 1, 01/02/2024
% another
O'Hara,?,2,? % and one after a row
{0 "a b", 3 '3/4/2024'} % {
"""


def as_arff(table, path):
    kinds = {"f": "numeric", "M": "date"}
    head = [f"@attribute '{name}' {kinds.get(values.dtype.kind, 'string')}" for name, values in table.items()]
    path.write_text("\n".join(["@relation t", *head, "@data", table.to_csv(index=False, header=False, na_rep="?")]))


def as_untidy_workbook(table, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["left", "means that the customer left"]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        shouting = table.rename(columns=lambda name: f" {name} ")
        shouting.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=2, na_rep="n/a")
        book.sheets["Data"]["A1"] = "Customers, 2024"
        book.sheets["Data"].insert_rows(20)


WRITERS = {
    "t.xlsx": lambda table, path: table.to_excel(path, index=False),
    "untidy.XLSX": as_untidy_workbook,
    "t.parquet": lambda table, path: (
        table.astype({"plan": "category"}).set_axis(table.index[::-1] ** 2).to_parquet(path)
    ),
    "t.arff": as_arff,
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("options", [{}, {"text": ["member"], "levels": {"plan": ["Basic", "Plus", "Pro"]}}])
def test_every_format_gives_the_table_of_a_clean_file(customers, tmp_path, name, options):
    customers[:80].to_csv(tmp_path / "t.csv", index=False)
    WRITERS[name](customers[:80], written := tmp_path / name.lower())
    clean, found = (
        read_table(path, expect=["left"], **options) for path in (tmp_path / "t.csv", written.rename(tmp_path / name))
    )
    pd.testing.assert_frame_equal(found.reset_index(drop=True), clean.reset_index(drop=True))


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.arff"])
def test_a_run_goes_on_from_the_same_rows_in_another_format(experiment, customers, tmp_path, name):
    first = run(experiment, tmp_path / "out", ["budget={evaluations: 2}"])
    WRITERS[name](customers, tmp_path / name)
    assert run(experiment, tmp_path / "out", ["budget={evaluations: 2}", f"task.data={tmp_path / name}"]).front.equals(
        first.front
    )


def test_arff_quotes_comments_dates_and_sparse_rows(tmp_path):
    (tmp_path / "t.arff.gz").write_bytes(gzip.compress(ARFF.encode()))
    table = read_table(tmp_path / "t.arff.gz")
    assert table.index.tolist() == [10, 12, 13] and table["full name"].tolist() == ["Zoë 'Z', Jr", "O'Hara", "a b"]
    assert np.array_equal(table["age"], [31.25, np.nan, 0], equal_nan=True) and table["grade"].tolist() == [
        "1",
        "2",
        "3",
    ]
    assert table["seen"].tolist() == [datetime(2024, 2, 1), pd.NaT, datetime(2024, 4, 3)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("O'Hara,?,", "O'Hara,", "line 12: there are 4 attributes, and 3 values"),
        ("O'Hara,?,", "O'Hara,old,", "line 12, column 'age': 'old' is not a number"),
        ("O'Hara", "'Hara", "line 12: a quoted value does not end"),
        ("3 '3", "4 '3", "line 13: .* is not the index"),
        ("01/02/2024", "01/02/2024, {2}", "line 10: row weights"),
        ("NUMERIC", "relational", "line 4: expected"),
        ("@data", "", "line 10: expected"),
    ],
)
def test_a_fault_in_arff_is_named_with_its_line(tmp_path, old, new, message):
    (tmp_path / "t.arff").write_text(ARFF.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "t.arff")


def test_a_workbook_names_a_stray_word_and_a_second_table(tmp_path, caplog):
    book = openpyxl.Workbook()
    for row in [("code", "x"), *((7 + i, 1.234 + i) for i in range(20)), ("A1", "ten")]:
        book.active.append(row)
    book.copy_worksheet(book.active)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="line 22, column 'x': 'ten' is not a number"):
        read_table(tmp_path / "t.xlsx", expect=["x"], text=["code"])
    assert "only the sheet 'Sheet' is read" in caplog.text


def test_parquet_types_become_the_readers(tmp_path):
    zoned, codes = pd.to_datetime(["2024-01-01T01:00+01:00", None]), pd.array([2**60 + 1, None], "Int64")
    table = {
        "at": zoned,
        "day": zoned.date,
        "price": [Decimal("1.250"), None],
        "id": codes,
        "on": [True, None],
        "list": [[1], None],
    }
    pd.DataFrame(table).assign(n=[1, 2]).reindex([0, 1, 2]).to_parquet(tmp_path / "t.parquet")
    found = read_table(tmp_path / "t.parquet", text=["id", "list"])
    assert found.iloc[0, :-1].tolist() == [
        datetime(2024, 1, 1),
        datetime(2024, 1, 1),
        1.25,
        str(2**60 + 1),
        True,
        "[1]",
    ]
    assert len(found) == 2 and found.iloc[1, :-1].isna().all()


def test_a_missing_extra_names_its_command(tmp_path, monkeypatch):
    monkeypatch.setattr("neuroevo.errors.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '\.\[parquet\]'"):
        read_table(tmp_path / "t.parquet")


@pytest.fixture(scope="module")
def samples(customers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for name in ("t.xlsx", "t.parquet", "t.arff"):
        WRITERS[name](customers[:5], folder / name)
    with zipfile.ZipFile(folder / "t.xlsx") as book:
        parts = {name: book.read(name) for name in book.namelist()}
    return folder, parts


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.arff"])
@given(st.floats(0, 1), st.integers(0, 30), st.binary(max_size=4))
def test_damage_gives_a_table_or_one_message(samples, name, place, lost, noise):
    def damaged(content):
        return content[: int(place * len(content))] + noise + content[int(place * len(content)) + lost :]

    (folder, parts), path = samples, samples[0] / f"damaged_{name}"
    path.write_bytes(damaged((folder / name).read_bytes()))
    if name == "t.xlsx" and lost % 2:
        with zipfile.ZipFile(path, "w") as book:
            for part, content in parts.items():
                book.writestr(part, damaged(content) if "sheet1" in part else content)
    try:
        assert "left" in read_table(path, expect=["left"])
    except InputError as error:
        assert str(path) in str(error)


def test_a_workbook_gives_what_its_cells_show(tmp_path, caplog):
    book = openpyxl.Workbook()
    for row in [
        ("share", "code", "x", "comma", "twice"),
        (0.12, 2134, 1.234, "1,5", "=A2*2"),
        (0.075, 90210, "NA", "2,5"),
    ]:
        book.active.append(row)
    for row in (2, 3):
        book.active.cell(row, 1).number_format, book.active.cell(row, 2).number_format = "0.0%", "00000"
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", text=["code"])
    assert table.iloc[0, :4].tolist() == [12, "02134", 1.234, 1.5] and "'twice' holds formulas" in caplog.text


def workbook(path, **sheets):
    """A cell is a value, or a value and its format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for line, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, pattern = cell if isinstance(cell, tuple) else (cell, None)
                written = sheet.cell(line, column, value)
                written.number_format = pattern or written.number_format
    book.save(path)
    return path


@pytest.mark.parametrize(
    "first",
    [
        [["Target", "y"], ["Rows", 2]],
        [["column", "meaning", "decimals"], ["x", "an input", 0], ["y", "the target", 0], ["z", "another", 1]],
        [["x", "y", "z"]],
        [["a", "b", "c", "d"], [1, 2, 3, 4]],
    ],
)
def test_the_first_sheet_with_a_table_of_the_target_is_read(tmp_path, first):
    data, wider = [["x", "y", "z"], [1, 5, 0], [2, 6, 0]], [["x", "y", "z", "w"], *[[1, 0, 0, 0]] * 30]
    path = workbook(tmp_path / "t.xlsx", first=first, data=data, wider=wider)
    assert read_table(path, expect=["y"])["y"].tolist() == [5, 6]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([1.125, 2.375, "1,5"], [1.125, 2.375, 1.5]),
        ([1.125, -2.375, "1,650"], [1.125, -2.375, 1.65]),
        ([1125, 2375.5, "1,650"], [1125, 2375.5, 1650]),
        ([1125, 2375, "1.650"], [1125, 2375, 1650]),
        ([(0.2, "0%"), 0.4, (0.7, "0.0%"), "55%"], [20, 40, 70, 55]),
        ([0.2, (0.4, "0%"), 0.7], [0.2, 0.4, 0.7]),
        ([20, (0.4, "0%"), 70], [20, 40, 70]),
        ([(1.125, "0.00 [$€-407]"), 3.5, "2,50 €"], [1.125, 3.5, 2.5]),
        ([time(8, 30), time(0, 0), "17:45"], ["08:30:00", "00:00:00", "17:45"]),
    ],
)
def test_cells_typed_in_another_way_leave_the_others_as_they_are(tmp_path, cells, values):
    path = workbook(tmp_path / "t.xlsx", data=[["x", "other"], *([cell, 0.5] for cell in cells)])
    assert read_table(path)["x"].tolist() == values


def test_a_cells_format_gives_its_unit(tmp_path):
    rows = [["rate", "cost"], *([(share, "0%"), (9, '"£"0.00')] for share in (0.2, 0.7))]
    learnt = read_file(workbook(tmp_path / "t.xlsx", data=rows)).learnt()
    assert read_table(workbook(tmp_path / "a.xlsx", data=[["rate"], [0.4]]), learnt=learnt)["rate"].tolist() == [40]
    with pytest.raises(InputError, match="it is in '€', and in training it was in '£'"):
        read_table(workbook(tmp_path / "b.xlsx", data=[["cost"], [(9, "0 [$€-407]")]]), learnt=learnt)


@pytest.mark.parametrize("row", ["{} {} {}", "{}\t{} , {},", "{},{},{},,", "{{0 {}, 1 {}, 2 {},}}"])
@pytest.mark.parametrize("levels", [["n/a", "N/A", "NaN"], ["TRUE", "FALSE", "unknown"], ["1.1", "1.10", "01"]])
def test_declared_levels_stand_however_rows_are_separated(tmp_path, row, levels):
    head = f"@relation r\n@attribute s string\n@attribute x real\n@attribute y {{{', '.join(levels)}}}\n@data\n"
    rows = [row.format("'a b'", 0.5, level) for level in (*levels, "?")]
    (tmp_path / "t.arff").write_text(head + "\n".join(rows))
    table = read_table(tmp_path / "t.arff")
    assert table["y"][:3].tolist() == levels and pd.isna(table["y"].iloc[3]) and set(table["s"]) == {"a b"}


def test_parquet_periods_are_dates_and_times_of_day_are_text(tmp_path):
    months = pd.PeriodIndex(["2023-11", None], freq="M", name="month")
    pd.DataFrame({"at": [time(8, 30), time(17, 0)]}, months).to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert table["month"].tolist() == [datetime(2023, 11, 1), pd.NaT] and table["at"].tolist()[0] == "08:30:00"
    # A process that has not yet used pandas to write Parquet sees counts, and only a remark that they are periods.
    script = f"import pathlib, neuroevo.data.reader as r; print(r.read_table(pathlib.Path({str(tmp_path)!r})).month[1])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).startswith("2023-11-01")


@pytest.mark.parametrize("cell", [[0.5, 1.5], {"a": 1}, b"\x00"])
def test_a_parquet_column_of_several_values_is_refused_where_it_is_used(tmp_path, cell):
    pd.DataFrame({"tags": [cell], "y": [1]}).to_parquet(path := tmp_path / "t.parquet")
    with pytest.raises(InputError, match=r"the column 'tags' is of type .* task\.ignore"):
        read_table(path, expect=["y"])
    assert len(read_table(path, expect=["y"], extras=False)) == len(read_table(path, text=["tags"])) == 1


def test_a_folder_of_parts_is_one_table(tmp_path):
    for part in range(12):
        (folder := tmp_path / "t" / f"shop=New%20York {part // 11}").mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"x": [part if part else 0.5]}).to_parquet(folder / f"part.{part}.parquet")
    (tmp_path / "t/_SUCCESS").touch()
    table = read_table(tmp_path / "t")
    assert table["x"].tolist() == [0.5, *range(1, 12)] and table["shop"].tolist()[-2:] == ["New York 0", "New York 1"]
    pd.DataFrame({"z": [1]}).to_parquet(tmp_path / "t/other.parquet")
    with pytest.raises(InputError, match="only one of"):
        read_table(tmp_path / "t")
    (tmp_path / "t/notes.csv").touch()
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path / "t")
