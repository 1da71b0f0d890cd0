"""A saved model reads new files as its training file was read."""

import numpy as np
import pandas as pd

from neuroevo import load, run
from neuroevo.model.predictions import predict_file


def trained(tmp_path, table, **task):
    table.to_csv(tmp_path / "t.csv", index=False)
    run({"task": {"data": tmp_path / "t.csv", **task}, "budget": {"work": 0.3}, "workers": 1}, tmp_path / "run")
    model = load(tmp_path / "run")

    def predict(new):
        new.to_csv(tmp_path / "new.csv", index=False)
        return predict_file(model, tmp_path / "new.csv")

    return predict


def test_a_table(tmp_path):
    rng = np.random.default_rng(0)
    days, rates = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(300), "D"), rng.integers(5, 95, 300)
    late = np.where(np.arange(300) + 2 * rates > 250, "TRUE", "FALSE")
    table = pd.DataFrame({"day": days.strftime("%d/%m/%Y"), "rate": [f"{rate}%" for rate in rates], "late": late})
    predict = trained(tmp_path, table, target="late")
    found = predict(pd.DataFrame({"day": ["01/10/2024", "10/01/2024"], "rate": [0.4, 0.4]}))
    assert list(found) == ["prediction", "p_FALSE", "p_TRUE"] and found.prediction.tolist() == ["TRUE", "FALSE"]
    assert found.equals(predict(pd.DataFrame({"day": ["2024-10-01", "2024-01-10"], "rate": ["40%", "40%"]})))
