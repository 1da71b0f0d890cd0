"""A further file is read as the training file was, unless it shows that it is written otherwise."""

import pandas as pd
import pytest

from neuroevo.data.reader import read_file, read_table
from neuroevo.errors import InputError


@pytest.fixture
def later(tmp_path):
    def later(training, content):
        (tmp_path / "old.csv").write_text(training, encoding="utf-8")
        (tmp_path / "new.csv").write_text(content, encoding="utf-8")
        learnt = read_file(tmp_path / "old.csv").learnt()
        return read_table(tmp_path / "new.csv", expect=["x"], extras=False, learnt=learnt)["x"].tolist()

    return later


def lines(*cells):
    return "x;n\n" + "".join(f"{cell};1\n" for cell in cells)


APRIL, MARCH = pd.Timestamp("2025-04-03"), pd.Timestamp("2025-03-04")
PERCENTS, SHARES = lines("12%", "55%", "80%"), lines("0.12", "0.55", "0.8")


@pytest.mark.parametrize(
    ("training", "content", "values"),
    [
        (lines("31/01/2024"), "x\n03/04/2025\n", [APRIL]),
        (lines("01/31/2024"), "x,n\n03/04/2025,1\n", [MARCH]),
        (lines("31/01/2024"), lines("03/04/2025", "03/25/2025"), [MARCH, pd.Timestamp("2025-03-25")]),
        (lines("31/01/2024"), "x;unused\n03/04/2025;12/31/2024\n", [MARCH]),
        ("x;us\n31/01/2024;01/31/2024\n", "x;us\n03/04/2025;12/31/2024\n", [APRIL]),
        ("x;n\n2024-01-01;31/01/2024\n", lines("03/04/2025"), [APRIL]),
        (lines("1,5"), lines("1.234"), [1234]),
        (lines("1,5"), "x\n1.234\n", [1234]),
        (lines("1,5"), "x,n\n1.234,1\n", [1.234]),
        (lines("1.5"), lines("1,234"), [1234]),
        ('x,n\n"1.000,5",1\n', "x,n\n1.234,1\n", [1234]),
        (PERCENTS, lines("0.4", "0.07", "1"), [40, 7, 100]),
        (PERCENTS, lines("40", "3"), [40, 3]),
        (PERCENTS, lines("0.4%"), [0.4]),
        (lines("0.5%", "1.5%", "4%"), lines("0.9"), [0.9]),
        (SHARES, lines("40%", "150%"), [0.4, 1.5]),
        (lines("12", "55", "80"), lines("40%"), [40]),
        (lines("$5", "$7"), lines("USD 6"), [6]),
        (lines("5 lbs", "7 lbs"), lines("1 LB"), [1]),
        (lines("5 kg", "7 kg"), lines("6"), [6]),
    ],
)
def test_what_was_learnt_settles_a_doubt(later, training, content, values):
    assert later(training, content) == values


@pytest.mark.parametrize(
    ("training", "content", "message"),
    [
        ("x,n\n1.5,1\n", lines("1,234"), "task.decimal"),
        (lines("2024-01-31"), lines("03/04/2025"), "task.date_order"),
        (lines("5 kg", "7 kg"), lines("12 lb"), "column 'x': it is in 'lb', and in training it was in 'kg'"),
        (lines("$5", "$7"), lines("6 €"), "it is in '€'"),
        (lines("0.3%", "20%", "70%"), lines("0.4"), "0.4 may stand for 40% or 0.4%"),
        (SHARES, lines("0.5%"), "0.4 may stand for 40% or 0.4%"),
    ],
)
def test_another_unit_or_an_open_doubt_is_refused(later, training, content, message):
    with pytest.raises(InputError, match=message):
        later(training, content)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["20%", "0.4", "70%", "0"], [20, 40, 70, 0]),
        (["20%", "40", "70%"], [20, 40, 70]),
        (["0.2", "40%", "0.7"], [0.2, 0.4, 0.7]),
        (["$20", "40", "$70"], [20, 40, 70]),
    ],
)
def test_a_column_is_one_quantity(tmp_path, cells, values):
    (tmp_path / "t.csv").write_text(lines(*cells))
    assert read_table(tmp_path / "t.csv")["x"].tolist() == values


@pytest.mark.parametrize("learnt", [3, {}, {"dialect": "", "conventions": {}, "labels": {}, "quantities": {"x": [1]}}])
def test_damage_to_what_was_learnt_is_named(tmp_path, learnt):
    with pytest.raises(InputError, match="damaged"):
        read_table(tmp_path / "t.csv", learnt=learnt)
