"""What a mailing rule would have earned in the test window, beside the classic rules."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from neuroevo.data.gifts import LOG
from neuroevo.data.rfm import FREQUENCY, MONEY, RECENCY
from neuroevo.model.targeter import Campaign, Targeter
from neuroevo.report.baselines import MAX_ROWS, training_sample
from neuroevo.report.diagnostics import ranking
from neuroevo.report.findings import Findings
from neuroevo.report.tables import assess_networks, smallest
from neuroevo.tasks.targeting import Period, Targeting

Expectation = tuple[np.ndarray, np.ndarray]
"""For each supporter, the chance of a response, and that chance times the amount."""

NOT_UPLIFT = "Without a control group this is not uplift: it counts gifts that would have come without a letter too."
_MOST_ROWS_FOR_FRONT = 50_000


def baselines(
    train: Period, test: Period, seed: int, cores: int, most_rows: int = MAX_ROWS
) -> Iterator[tuple[str, Expectation]]:
    """Yield the classic rules. Each knows recency, frequency and money, and expects the mean gift of a responder."""
    known, asked = (period.inputs[[RECENCY, FREQUENCY, MONEY]].fillna(36_500).clip(lower=0) for period in (train, test))
    responded, gift = train.spend > 0, train.spend[train.spend > 0].mean()
    cells, test_cells = _rfm_cells(known), _rfm_cells(asked)
    chances = (np.bincount(cells, responded, 125) + responded.mean()) / (np.bincount(cells, minlength=125) + 1)
    yield "RFM cells", (chances[test_cells], gift * chances[test_cells])
    rows = training_sample(len(known), seed, most_rows)
    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
        "random forest": RandomForestClassifier(min_samples_leaf=50, n_jobs=cores, random_state=seed % 2**32),
    }
    for name, model in models.items() if np.ptp(responded[rows].astype(int)) else ():
        chances = model.fit(np.log1p(known.iloc[rows]), responded[rows]).predict_proba(np.log1p(asked))[:, 1]
        yield name, (chances, gift * chances)


def _rfm_cells(rfm: pd.DataFrame) -> np.ndarray:
    """Number the 125 cells of quintiles. Equal values share one."""
    return np.minimum(5 * rfm.rank(pct=True).to_numpy(), 4.5).astype(int) @ [25, 5, 1]


def earnings(campaign: Campaign, expected_spend: np.ndarray, period: Period) -> np.ndarray:
    """Return the profit that a rule made on each supporter."""
    return campaign.choose(campaign.profit(expected_spend)) * campaign.profit(period.spend)


def assess_campaign(
    model: Targeter, task: Targeting, train: Period, test: Period, letters: pd.Series, cores: int
) -> Findings:
    """`letters` is the `mail` column of the list for the next window."""
    sample = np.arange(0, len(test.spend), 1 + len(test.spend) // _MOST_ROWS_FOR_FRONT)
    core = assess_networks(model.core, task.labelled(test)[sample], task.sample)
    own = core.facts["scores"]
    rules = {name: model.select(name).expect(test.inputs) for name in own}
    rules |= baselines(train, test, task.seed, cores)
    campaign, responded, chosen = model.campaign, test.spend > 0, next(iter(rules))
    earned = {name: earnings(campaign, spend, test) for name, (_, spend) in rules.items()}
    earned["mail everyone"] = campaign.profit(test.spend)
    scores: dict[str, Any] = {name: {key: own[name][key] for key in ("row", "size") if name in own} for name in earned}
    for name, profits in earned.items():
        chances, spend = rules.get(name, (np.zeros(len(profits)), None))
        mailed = len(profits) if spend is None else int(campaign.choose(campaign.profit(spend)).sum())
        auc = float(roc_auc_score(responded, chances)) if 0 < responded.sum() < len(responded) else None
        scores[name]["test"] = {"profit": float(profits.sum()), "letters": mailed, "AUC": auc}
        scores[name]["behind"] = _total_with_interval(earned[chosen] - profits)
    rivals = [name for name in rules if name not in own]
    curves = {name: _by_depth(rules[name][1], test, campaign) for name in (chosen, *rivals)}
    answer = [
        _for_the_manager(scores, chosen, letters, test),
        _against(scores, rivals),
        smallest(model.core, scores, "profit"),
        f"The model expected {rules[chosen][0].mean():.1%} of all supporters to give, and {responded.mean():.1%} did.",
        NOT_UPLIFT,
    ]
    facts = {"scores": scores, "answer": answer, "deciles": _deciles(rules[chosen], test, campaign)}
    return Findings(
        core.front,
        facts,
        {"depth": curves, "inputs": [_in_own_units(entry, test) for entry in core.evidence["inputs"]]}
        | ranking(rules[chosen][0], responded),
    )


def _in_own_units(entry: dict[str, Any], period: Period) -> dict[str, Any]:
    if entry["name"] in period.inputs:  # an attribute
        return entry
    return entry | {"name": entry["name"].removeprefix(LOG), "values": np.expm1(entry.get("values", [])).tolist()}


def _total_with_interval(differences: np.ndarray) -> list[float]:
    """Return a sum over supporters, and the ends of its 95% interval."""
    total, margin = differences.sum(), 1.96 * differences.std() * len(differences) ** 0.5
    return [float(total), float(total - margin), float(total + margin)]


def _for_the_manager(scores: dict[str, Any], chosen: str, letters: pd.Series, test: Period) -> str:
    gain, low, high = scores["mail everyone"]["behind"]
    profit, everyone = (scores[name]["test"]["profit"] for name in (chosen, "mail everyone"))
    return (
        f"Mail {letters.sum():,} of {len(letters):,} supporters: from {test.cut_off + timedelta(1)} to {test.end}, "
        f"this rule would have earned {profit:,.0f} against {everyone:,.0f} from mailing everyone, a gain of "
        f"{gain:,.0f} (95% interval {low:,.0f} to {high:,.0f})."
    )


def _against(scores: dict[str, Any], rivals: list[str]) -> str:
    rival = max(rivals, key=lambda name: scores[name]["test"]["profit"])
    lead, low, high = scores[rival]["behind"]
    luck = ", which may be luck" if low <= 0 <= high else ""
    return (
        f"That is {abs(lead):,.0f} {'less' if lead < 0 else 'more'} than the best classic rule, {rival}{luck} "
        f"(95% interval {low:+,.0f} to {high:+,.0f})."
    )


def _by_depth(expected_spend: np.ndarray, test: Period, campaign: Campaign) -> dict[str, list[float]]:
    """Return the profit and the share of responders reached, at each per cent of the list."""
    spend = test.spend[_ranking(expected_spend)]
    ends = np.linspace(0, len(spend), 101).round().astype(int)
    profits, responders = (np.cumsum(np.append(0, values))[ends] for values in (campaign.profit(spend), spend > 0))
    return {"profit": profits.round(2).tolist(), "responders": (responders / max(responders[-1], 1)).round(4).tolist()}


def _deciles(expectation: Expectation, test: Period, campaign: Campaign) -> list[dict[str, float]]:
    chances, spend = expectation
    tenths = [rows for rows in np.array_split(_ranking(spend), 10) if len(rows)]
    return [
        {
            "decile": decile,
            "supporters": len(rows),
            "expected response": float(chances[rows].mean()),
            "response": float((test.spend[rows] > 0).mean()),
            "lift": float((test.spend[rows] > 0).mean() / ((test.spend > 0).mean() or 1)),
            "expected profit": float(campaign.profit(spend[rows]).sum()),
            "profit": float(campaign.profit(test.spend[rows]).sum()),
        }
        for decile, rows in enumerate(tenths, 1)
    ]


def _ranking(values: np.ndarray) -> np.ndarray:
    """From the highest down. Ties are shuffled, since ids often follow the date of joining."""
    shuffled = np.random.default_rng(0).permutation(len(values))
    return shuffled[np.argsort(-values[shuffled], kind="stable")]
