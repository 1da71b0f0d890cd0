"""Rows that are no data are left out, and only those."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo.data.reader import read_table
from neuroevo.errors import InputError

SUMMED = ["units", "profit", "sales"]


def orders(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "region": np.sort(rng.choice(["East", "North", "South", "West"], rows)),
            "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D")).astype(str),
            "units": rng.integers(1, 90, rows),
            "profit": rng.normal(20, 50, rows).round(2),
            "sales": rng.lognormal(5, 0.7, rows).round(2),
        }
    )


def row(table, label, how="sum", digits=2, **cells):
    return pd.DataFrame([{"region": label, "day": "", **table[SUMMED].agg(how).round(digits), **cells}])


def by_region(table, label, above=False):
    pairs = ([rows, row(rows, label.format(name))] for name, rows in table.groupby("region"))
    return [part for pair in pairs for part in (pair[::-1] if above else pair)]


def nested(table):
    halves = (table[table.region < "O"], table[table.region > "O"])
    return [*(part for half in halves for part in (*by_region(half, "{}"), row(half, ""))), row(table, "")]


def stale(table):
    parts = by_region(table, "{} Total")
    parts[3][SUMMED] *= 1.2
    return parts


LAYOUTS = {
    "last": lambda t: [t, row(t, "Company", day="2024-12-31")],
    "first": lambda t: [row(t, ""), t],
    "both ends": lambda t: [row(t, "UK"), t, row(t, "UK")],
    "sorted in": lambda t: [t[:25], row(t, "Overall"), t[25:]],
    "label among dates": lambda t: [t, row(t, "", day="Whole year")],
    "label among numbers": lambda t: [t, row(t, "", units="Insgesamt")],
    "rounded": lambda t: [t, row(t, "", digits=0)],
    "rounded to tens": lambda t: [t, row(t, "About", digits=-1)],
    "beside averages": lambda t: [t, row(t, "All", units=t.units.mean(), profit=t.profit.mean().round(1))],
    "one sum": lambda t: [t, row(t, "", units=None, profit=None)],
    "statistics": lambda t: [t, row(t, "Sum"), row(t, "Average", "mean"), row(t, "Max", "max")],
    "averages alone": lambda t: [t, row(t, "Mean", "mean")],
    "subtotals": lambda t: [*by_region(t, "{} Total"), row(t, "Grand Total")],
    "subtotals above": lambda t: [row(t, "All"), *by_region(t, "{}", above=True)],
    "subtotals under a total": lambda t: [row(t, "All"), *by_region(t, "")],
    "nested": nested,
    "stale": stale,
    "gathered": lambda t: [t, *by_region(t, "{}")[1::2], row(t, "")],
    "notes": lambda t: [t, row(t, ""), pd.DataFrame({"region": ["Draft", "As of"], "day": ["", "2025-01-01"]})],
    "a note alone": lambda t: [t, pd.DataFrame({"day": ["* up to the end of October"]})],
    "units": lambda t: [pd.DataFrame([{"units": "pcs", "profit": "EUR", "sales": "EUR"}], columns=t.columns), t],
    "no units": lambda t: [pd.DataFrame([dict.fromkeys(SUMMED, "-")], columns=t.columns), t],
    "joined files": lambda t: [t[:30], pd.DataFrame([t.columns], columns=t.columns), t[30:]],
}


def same(found, expected):
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected.reset_index(drop=True), check_dtype=False)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_a_report_gives_the_rows_of_its_data(tmp_path, caplog, layout, name):
    table = orders()
    table.to_csv(tmp_path / "clean.csv", index=False)
    report = pd.concat(LAYOUTS[layout](table))
    (report.to_csv if name == "t.csv" else report.to_excel)(tmp_path / name, index=False)
    same(read_table(tmp_path / name, expect=["sales"]), read_table(tmp_path / "clean.csv"))
    assert "left out" in caplog.text or layout == "no units"
    assert len(read_table(tmp_path / name, expect=["profit"], text=["units"], extras=False)) == len(table)


@pytest.mark.parametrize(
    "spell", ["${:,.2f}".format, lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,")), "{:,.0f}".format]
)
def test_totals_are_found_however_numbers_are_written(tmp_path, spell):
    table = orders(300)[["region", "sales"]]
    report = pd.concat([table, pd.DataFrame([{"region": "We", "sales": table.sales.sum()}])])
    report.assign(sales=report.sales.map(spell)).to_csv(tmp_path / "t.csv", sep=";", index=False)
    assert read_table(tmp_path / "t.csv").sales.tolist() == pytest.approx(table.sales.tolist(), abs=0.5)


@pytest.mark.parametrize("notes", ["Source: sales, 2024\n", "\nConfidential\n(60 rows)\n", "# exported\n", "Draft\n"])
def test_short_lines_of_notes_may_close_a_file(tmp_path, notes):
    (tmp_path / "t.csv").write_text(pd.concat([orders(), row(orders(), "Total")]).to_csv(index=False) + notes)
    assert len(read_table(tmp_path / "t.csv")) == 60


@pytest.mark.parametrize("end", ["West,2024-01-01,3\n", "West\n", "Note: more follow\nWest,2024-01-01,1,1,1\n"])
def test_a_row_that_was_cut_short_is_no_note(tmp_path, end):
    (tmp_path / "t.csv").write_text(orders().to_csv(index=False) + end)
    with pytest.raises(InputError, match="line 62: the header"):
        read_table(tmp_path / "t.csv")


COLUMNS = {
    "counts": lambda rng, n: rng.integers(0, 4, n),
    "rare": lambda rng, n: (rng.random(n) < 0.05) * 1,
    "heavy": lambda rng, n: (100 * rng.pareto(1, n)).round(),
    "claims": lambda rng, n: (rng.random(n) < 0.1) * rng.lognormal(6, 1.5, n).round(2),
    "prices": lambda rng, n: rng.choice([5, 10, 20, 25, 50, 19.99], n),
    "counter": lambda rng, n: 10 * np.arange(n),
    "sevenths": lambda rng, n: rng.integers(0, 20, n) / 7,
    "wave": lambda rng, n: np.sin(np.arange(n) * np.pi / 6),
    "doubling": lambda rng, n: 2.0 ** (np.arange(n) % 40),
    "balance": lambda rng, n: rng.normal(0, 9, n).round(2).cumsum(),
}


@given(
    st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=6),
    st.sampled_from([3, 4, 8, 30, 400]),
    st.sets(st.sampled_from(["sorted", "twice", "gaps", "taxed"])),
    st.integers(0, 1000),
)
def test_honest_rows_all_stay(tmp_path_factory, kinds, rows, habits, seed):
    rng, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "honest.csv"
    table = pd.DataFrame({f"c{i}": COLUMNS[kind](rng, rows) for i, kind in enumerate(kinds)})
    table = table.assign(net=2.5 * table.c0, gross=(1.19 * table.c0).round(2)) if "taxed" in habits else table
    table = table.sort_values("c0") if "sorted" in habits else table
    table = table.loc[table.index.repeat(2)] if "twice" in habits else table
    table = table.mask(rng.random(table.shape) < 0.1) if "gaps" in habits else table
    table.assign(kind=rng.choice(["Total loss", "Dent", "All"], len(table))).to_csv(path, index=False)
    assert len(read_table(path)) == len(table)


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1,10\n2,20\n3,30\n",
        "a,b\n150.5,3\n200.25,4\n350.75,7\n",
        "n\n" + "".join(f"{n}\n" for n in (1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377, 610)),
        "firm,staff,sales\nShell,82,381.3\nBP,67,241.4\nEni,32,132.5\nTotal,101,263.3\n",
        "rating,x,y\nGood,1,1\nPoor,3,9\nGood,7,2\nAverage,2,8\n",
        "town,x,y\nAby,1,2\nBor,3,1\nNew York,,\n",
        "review,stars\nit was a fine day,5\nnot what I had hoped,1\nso so and no more,3\nwould buy it again,\n",
    ],
)
def test_rows_that_only_resemble_totals_or_notes_stay(tmp_path, content):
    (tmp_path / "t.csv").write_text(content)
    assert len(read_table(tmp_path / "t.csv")) == content.count("\n") - 1


def test_typed_columns_of_every_kind_may_stand_beside_totals(tmp_path):
    report = pd.concat([orders(), row(orders(), None)])
    day = pd.to_datetime(report.day)
    report.assign(day=day.dt.tz_localize("UTC"), age=day - day.min(), big=report.units > 9).to_parquet(
        tmp_path / "t.pq"
    )
    assert len(read_table(tmp_path / "t.pq")) == 60
