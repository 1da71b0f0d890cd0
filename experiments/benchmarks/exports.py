"""Exports against `predict`, the speed of small networks, and finding the inputs that matter.

    python experiments/benchmarks/exports.py match SUITE OUT.csv
    python experiments/benchmarks/exports.py speed SUITE OUT.csv NAME...
    python experiments/benchmarks/exports.py inputs
    python experiments/benchmarks/exports.py ratios

SUITE is that of `tables.py`. It needs the `onnx` extra and gcc. `speed` wants an idle core.
"""

import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from tables import make_split

from neuroevo import NeuroEvoClassifier, NeuroEvoRegressor, export, run
from neuroevo.data.columns import spell
from neuroevo.exporters import to_c, to_onnx, to_python
from neuroevo.exporters.program import Program
from neuroevo.plots import Results


def fitted(suite: Path, names: tuple[str, ...], **options: Any) -> Iterator[tuple[str, Any, Any]]:
    for table in pd.read_csv(suite / "index.csv").itertuples():
        if not names or table.name in names:
            split, _ = make_split(suite, table, 0, 0)
            kind = NeuroEvoRegressor if split.regression else NeuroEvoClassifier
            yield table.name, split, kind(n_jobs=1, random_state=0, **options).fit(split.train, split.y)


def match(suite: str, out: str) -> None:
    """A twentieth of the cells are emptied, and a twentieth of the levels replaced by a new one."""
    rows, rng = [], np.random.default_rng(0)
    for name, split, estimator in fitted(Path(suite), (), work_budget=3):
        test = split.test[:500].astype(dict.fromkeys(split.test.select_dtypes("category"), object))
        test = test.mask((rng.random(test.shape) < 0.05) & (test.dtypes == "object").to_numpy(), "unseen")
        test = test.mask(rng.random(test.shape) < 0.05)
        for selection in ("ensemble", "compact"):
            model = estimator.model_.select(selection)
            program, expected = Program.of(model), model.estimate(model.encoder.transform(test))
            found = (writer.run(writer.write(program), program, test) for writer in (to_onnx, to_python, to_c))
            gaps = [np.abs(of.reshape(expected.shape) - expected).max() / model.target.scale for of in found]
            rows.append((name, selection, model.size, *gaps))
        table = pd.DataFrame(rows, columns=["table", "selection", "size", "onnx", "python", "c"])
        table.to_csv(out, index=False, float_format="%.2g")
    print(table[["onnx", "python", "c"]].max())


def in_c(model: Any, rows: pd.DataFrame) -> float:
    """Return the microseconds that a row takes under `gcc -O2`, from its raw text and numbers."""

    def cell(value: Any) -> str:
        return "0" if pd.isna(value) else f'"{spell(value)}"' if isinstance(value, str) else repr(float(value))

    table = ",".join(
        "{" + ",".join(map(cell, row)) + "}" for row in rows[list(Program.of(model).columns)][:1000].to_numpy(object)
    )
    chances = "" if model.target.problem == "regression" else ", chances"
    with tempfile.TemporaryDirectory() as folder:
        export(model, "c", Path(folder, "model.c"))
        Path(folder, "main.c").write_text(f"""#define NEUROEVO_HEADER
            #include "model.c"
            #include <stdio.h>
            #include <time.h>
            struct neuroevo_row rows[] = {{{table}}}; double chances[1000];
            int main(void) {{
                for (int i = 0; i < 1000000; i++) neuroevo_predict(rows + i % (sizeof rows / sizeof *rows){chances});
                printf("%f", (double)clock() / CLOCKS_PER_SEC);
            }}""")
        subprocess.run(["gcc", "-O2", "main.c", "model.c", "-lm"], cwd=folder, check=True)
        return float(subprocess.check_output(Path(folder, "a.out")))


def speed(suite: str, out: str, *names: str) -> None:
    """The forest has scikit-learn's defaults and one core, and gets its rows already encoded."""
    rows = []
    for name, split, estimator in fitted(Path(suite), names, max_parameters=300, work_budget=4):
        picks = np.random.default_rng(0).integers(len(split.test), size=100_000)
        (train, test), raw = split.dense(), split.test.iloc[picks]
        forest = (RandomForestRegressor if split.regression else RandomForestClassifier)().fit(train, split.y)
        ours, theirs = (
            min(timeit.repeat(lambda m=model, x=x: m.predict(x), timer=time.process_time, number=1, repeat=3))
            for model, x in ((estimator, raw), (forest, test[picks]))
        )
        rows.append((name, estimator.n_parameters_, in_c(estimator.model_, split.test), ours, theirs, theirs / ours))
    table = pd.DataFrame(
        rows, columns=["table", "size", "c_microseconds", "predict_seconds", "forest_seconds", "ratio"]
    )
    table.to_csv(out, index=False, float_format="%.3g")
    print(table)


def inputs() -> None:
    for seed in range(3):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(2000, 30))).add_prefix("x")
        table["y"] = np.sin(2 * table["x3"]) + table["x11"] * table["x24"] / 2 + table["x24"] + rng.normal(0, 0.3, 2000)
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(data := Path(folder, "table.csv"), index=False)
            result = run({"task": {"data": data, "target": "y"}, "seed": seed, "workers": 1}, Path(folder, "run"))
            ranked = [entry["name"] for entry in Results.of(result).evidence["inputs"]]
        compact = result.model.select("compact")
        print(f"x3, x11 and x24 matter. Compact, of size {compact.size}, reads {compact.columns}. First: {ranked[:3]}")


def ratios() -> None:
    for seed in range(10, 15):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(np.exp(rng.normal(0, 0.4, (1500, 20)))).add_prefix("x")
        target = table["x1"] / table["x7"] + np.tanh(2 * np.log(table["x12"] / table["x4"])) + rng.normal(0, 0.2, 1500)
        compact = (
            NeuroEvoRegressor(work_budget=30, n_jobs=1, random_state=seed).fit(table, target).model_.select("compact")
        )
        print(f"x1 / x7 and x12 / x4 matter. Compact, of size {compact.size}, derives {compact.derived_inputs}")


if __name__ == "__main__":
    {"match": match, "speed": speed, "inputs": inputs, "ratios": ratios}[sys.argv[1]](*sys.argv[2:])
