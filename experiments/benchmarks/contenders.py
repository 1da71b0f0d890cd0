"""The contenders of `tables.py`. Each gets one split and one core, and returns its test predictions."""

import copy
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, neural_network
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import neuroevo


@dataclass
class Split:
    """Training rows, and test rows without their targets. Classes are numbered from 0."""

    train: pd.DataFrame
    y: np.ndarray
    test: pd.DataFrame
    regression: bool
    budget: float
    seed: int
    in_work: bool = False
    """Whether neuroevo counts the budget in work, which no other load on the machine affects, and not in seconds."""

    def dense(self) -> tuple[np.ndarray, np.ndarray]:
        numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
        levels = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=50, sparse_output=False)
        encode = make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")),
            (levels, make_column_selector(dtype_exclude="number")),
        )
        return encode.fit_transform(self.train).astype("f4"), encode.transform(self.test).astype("f4")

    def holdout(self) -> list[np.ndarray]:
        strata = None if self.regression else self.y
        return train_test_split(np.arange(len(self.y)), test_size=0.2, random_state=self.seed, stratify=strata)

    def predict(self, model: Any, rows: Any) -> np.ndarray:
        return model.predict(rows) if self.regression else model.predict_proba(rows)


class Entry(NamedTuple):
    predictions: np.ndarray
    size: int
    """Weights, or tree nodes."""
    model: Any = None


def loss(y: np.ndarray, predicted: np.ndarray) -> float:
    """Return RMSE or log loss."""
    if predicted.ndim == 1:
        return float(np.sqrt(np.mean((y - predicted) ** 2)))
    return float(-np.log(np.clip(predicted[np.arange(len(y)), y], 1e-7, 1)).mean())


def evolved(split: Split, **settings: Any) -> Entry:
    kind = neuroevo.NeuroEvoRegressor if split.regression else neuroevo.NeuroEvoClassifier
    began = time.perf_counter()
    settings["work_budget" if split.in_work else "time_budget"] = split.budget
    model = kind(n_jobs=1, random_state=split.seed, **settings).fit(split.train, split.y)
    if (seconds := time.perf_counter() - began) > split.budget + max(0.3, 0.1 * split.budget) and not split.in_work:
        print(f"OVERRUN: fit took {seconds:.1f} s of {split.budget:g} s")
    return Entry(split.predict(model, split.test), model.n_parameters_, model.model_)


def linear(split: Split) -> Entry:
    train, test = split.dense()
    model = linear_model.RidgeCV() if split.regression else linear_model.LogisticRegression(max_iter=500)
    return Entry(split.predict(model.fit(train, split.y), test), model.coef_.size)


def forest(split: Split) -> Entry:
    train, test = split.dense()
    kind = ensemble.RandomForestRegressor if split.regression else ensemble.RandomForestClassifier
    model = kind(100, random_state=split.seed).fit(train, split.y)
    return Entry(split.predict(model, test), sum(tree.tree_.node_count for tree in model.estimators_))


def tuned(split: Split, attempt: Callable[[Any, float], tuple[float, Any]]) -> Any:
    """Return the best model that Optuna's TPE finds within the budget, in CPU time."""
    import optuna

    end, best = time.process_time() + split.budget, (np.inf, None)

    def objective(trial: Any) -> float:
        nonlocal best
        best = min(best, result := attempt(trial, end), key=lambda pair: pair[0])
        if time.process_time() > end:
            trial.study.stop()
        return result[0]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    optuna.create_study(sampler=optuna.samplers.TPESampler(seed=split.seed)).optimize(objective)
    return best[1]


def optuna_mlp(split: Split) -> Entry:
    (train, test), (fit, check) = split.dense(), split.holdout()
    mean, spread = (split.y.mean(), split.y.std()) if split.regression else (0, 1)
    y, classes = ((split.y - mean) / spread, {}) if split.regression else (split.y, {"classes": np.unique(split.y)})
    kind = neural_network.MLPRegressor if split.regression else neural_network.MLPClassifier

    def attempt(trial: Any, end: float) -> tuple[float, Any]:
        model = kind(
            hidden_layer_sizes=[trial.suggest_int("width", 8, 256, log=True)] * trial.suggest_int("depth", 1, 3),
            alpha=trial.suggest_float("alpha", 1e-6, 1, log=True),
            learning_rate_init=trial.suggest_float("rate", 3e-4, 3e-2, log=True),
            random_state=split.seed,
        )
        best, best_epoch = (np.inf, None), 0
        for epoch in range(300):
            value = loss(y[check], split.predict(model.partial_fit(train[fit], y[fit], **classes), train[check]))
            if value < best[0]:
                best, best_epoch = (value, copy.deepcopy(model)), epoch
            if epoch - best_epoch > 12 or time.process_time() > end:
                break
        return best

    model = tuned(split, attempt)
    return Entry(split.predict(model, test) * spread + mean, sum(a.size for a in model.coefs_ + model.intercepts_))


def boosted(split: Split, rows: Any, **settings: Any) -> Any:
    import lightgbm

    kind, (fit, check) = lightgbm.LGBMRegressor if split.regression else lightgbm.LGBMClassifier, rows
    model = kind(**{"n_estimators": 2000, "n_jobs": 1, "verbose": -1, "random_state": split.seed} | settings)
    stopping = {
        "eval_set": [(split.train.iloc[check], split.y[check])],
        "callbacks": [lightgbm.early_stopping(40, verbose=False)],
    }
    return model.fit(split.train.iloc[fit], split.y[fit], **stopping)


def tuned_boosting(split: Split) -> Any:
    rows = split.holdout()

    def attempt(trial: Any, _: float) -> tuple[float, Any]:
        model = boosted(
            split,
            rows,
            subsample_freq=1,
            learning_rate=trial.suggest_float("rate", 0.02, 0.2, log=True),
            num_leaves=trial.suggest_int("leaves", 4, 128, log=True),
            min_child_samples=trial.suggest_int("leaf_rows", 2, 60, log=True),
            colsample_bytree=trial.suggest_float("columns", 0.3, 1),
            subsample=trial.suggest_float("rows", 0.6, 1),
            reg_lambda=trial.suggest_float("l2", 1e-3, 10, log=True),
        )
        return loss(split.y[rows[1]], split.predict(model, split.train.iloc[rows[1]])), model

    return tuned(split, attempt)


def bagged_lightgbm(split: Split) -> Entry:
    """Tuned for the whole budget, then trained on five folds in time on top of it."""
    settings = tuned_boosting(split).get_params()
    folds = (KFold if split.regression else StratifiedKFold)(5, shuffle=True, random_state=split.seed)
    return averaged(split, *(boosted(split, rows, **settings) for rows in folds.split(split.train, split.y)))


def averaged(split: Split, *boosters: Any) -> Entry:
    nodes = sum(2 * tree["num_leaves"] - 1 for model in boosters for tree in model.booster_.dump_model()["tree_info"])
    return Entry(np.mean([split.predict(model, split.test) for model in boosters], axis=0), nodes)


def catboost(split: Split) -> Entry:
    """Its defaults, on all the training rows. It takes no budget, and its size is not counted."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    levels = list(split.train.select_dtypes("category"))
    train, test = (
        rows.assign(**{c: rows[c].astype(object).fillna("") for c in levels}) for rows in (split.train, split.test)
    )
    kind = CatBoostRegressor if split.regression else CatBoostClassifier
    model = kind(thread_count=1, random_seed=split.seed, verbose=0, allow_writing_files=False, cat_features=levels)
    return Entry(split.predict(model.fit(train, split.y), test), 0)


def autogluon(split: Split) -> Entry:
    """The `best_quality` preset, for the budget in seconds of the clock. Its size is not counted."""
    from autogluon.tabular import TabularPredictor

    kind = "regression" if split.regression else "binary" if split.y.max() == 1 else "multiclass"
    metric = "root_mean_squared_error" if split.regression else "log_loss"
    with tempfile.TemporaryDirectory() as folder:
        model = TabularPredictor("y", kind, metric, path=folder, verbosity=1)
        model.fit(split.train.assign(y=split.y), presets="best_quality", time_limit=split.budget, num_cpus=1)
        return Entry(split.predict(model, split.test).to_numpy(), 0)


CONTENDERS: dict[str, Callable[[Split], Entry]] = {
    "linear": linear,
    "forest": forest,
    "lightgbm": lambda split: averaged(split, boosted(split, split.holdout(), learning_rate=0.05)),
    "optuna_lightgbm": lambda split: averaged(split, tuned_boosting(split)),
    "bagged_lightgbm": bagged_lightgbm,
    "catboost": catboost,
    "optuna_mlp": optuna_mlp,
    "autogluon": autogluon,
    "neuroevo": evolved,
    "neuroevo_300": partial(evolved, max_parameters=300),
    "neuroevo_100": partial(evolved, max_parameters=100),
    "neuroevo_random": partial(evolved, search={"method": "random"}),
    "neuroevo_no_backprop": partial(evolved, backprop=False),
    "neuroevo_final_backprop": partial(evolved, backprop="final"),
    **{
        f"neuroevo_no_{part}": partial(evolved, search={"without": [part]})
        for part in ("inheritance", "crossover", "derived_inputs", "curves", "pruning", "distillation")
    },
}
