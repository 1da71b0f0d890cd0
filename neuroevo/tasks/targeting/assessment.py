"""What a mailing rule would have earned in the test window, beside the classic rules."""

from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from neuroevo.tasks.findings import Findings
from neuroevo.tasks.intervals import Interval, mean_interval
from neuroevo.tasks.table.assessment import assess_networks, smallest
from neuroevo.tasks.table.diagnostics import ranking
from neuroevo.tasks.targeting.baselines import BOOSTING, WITHOUT_ATTRIBUTES, Expectation, baselines
from neuroevo.tasks.targeting.gifts import LOG
from neuroevo.tasks.targeting.model import Campaign, Targeter
from neuroevo.tasks.targeting.problem import Period, TargetingProblem

NOT_UPLIFT = "Without a control group this is not uplift: it counts gifts that would have come without a letter too."
_MOST_ROWS_FOR_FRONT = 50_000


def with_major_donors(expectation: Expectation, period: Period) -> Expectation:
    """Add to a rule's ordinary amounts what major donors give beyond them."""
    probabilities, spend = expectation
    return probabilities, spend + probabilities * period.excess


def earnings(campaign: Campaign, expected_spend: np.ndarray, period: Period) -> np.ndarray:
    """Return the profit that a rule made on each supporter."""
    return campaign.choose(campaign.profit(expected_spend)) * campaign.profit(period.spend)


def assess_campaign(
    model: Targeter, problem: TargetingProblem, train: Period, test: Period, letters: pd.Series, cores: int
) -> Findings:
    """`letters` is the `mail` column of the list for the next window."""
    sample = np.arange(0, len(test.spend), 1 + len(test.spend) // _MOST_ROWS_FOR_FRONT)
    core = assess_networks(model.core, problem.labelled(test)[sample], problem.sample)
    own = core.facts["scores"]
    rules = {name: model.select(name).expect(test.inputs) for name in own}
    rules |= baselines(train, test, problem.seed, cores)
    rules = {name: with_major_donors(expectation, test) for name, expectation in rules.items()}
    campaign, responded, chosen = model.campaign, test.spend > 0, next(iter(rules))
    earned = {name: earnings(campaign, spend, test) for name, (_, spend) in rules.items()}
    earned["mail everyone"] = campaign.profit(test.spend)
    scores: dict[str, Any] = {name: {key: own[name][key] for key in ("row", "size") if name in own} for name in earned}
    leads = {name: _total(earned[chosen] - profits) for name, profits in earned.items()}
    for name, profits in earned.items():
        probabilities, spend = rules.get(name, (np.zeros(len(profits)), None))
        mailed = len(profits) if spend is None else int(campaign.choose(campaign.profit(spend)).sum())
        auc = float(roc_auc_score(responded, probabilities)) if 0 < responded.sum() < len(responded) else None
        scores[name]["test"] = {"profit": float(profits.sum()), "letters": mailed, "AUC": auc}
        scores[name]["behind"] = [None if np.isnan(value) else value for value in leads[name]]
    rivals = [name for name in rules if name not in (*own, WITHOUT_ATTRIBUTES)]
    curves = {name: _by_depth(rules[name][1], test, campaign) for name in (chosen, *rivals)}
    answer = [
        *problem.notes,
        *_owed_to_attributes(earned),
        _for_the_manager(scores, chosen, leads["mail everyone"], letters, test),
        _against({name: leads[name] for name in rivals}),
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


def _total(differences: np.ndarray) -> Interval:
    """Return a sum over supporters, with its interval."""
    return mean_interval(differences).map(lambda mean: mean * len(differences))


def _owed_to_attributes(earned: dict[str, np.ndarray]) -> list[str]:
    """An attribute may know the future in a way that the log cannot show, so say how much rests on them."""
    if WITHOUT_ATTRIBUTES not in earned or not (gain := _total(earned[BOOSTING] - earned[WITHOUT_ATTRIBUTES])).low > 0:
        return []
    return [
        f"The attributes add about {gain.mean:,.0f} to the profit below. They have no date, so that holds only if "
        "none of them has changed with giving, as a status or a score does."
    ]


def _for_the_manager(scores: dict[str, Any], chosen: str, gain: Interval, letters: pd.Series, test: Period) -> str:
    profit, everyone = (scores[name]["test"]["profit"] for name in (chosen, "mail everyone"))
    return (
        f"Mail {letters.sum():,} of {len(letters):,} supporters: from {test.cut_off + timedelta(1)} to {test.end}, "
        f"this rule would have earned {profit:,.0f} against {everyone:,.0f} from mailing everyone, a gain of "
        f"{gain.mean:,.0f} ({gain.phrase('supporters', '{:,.0f}'.format)})."
    )


def _against(leads: dict[str, Interval]) -> str:
    rival, lead = min(leads.items(), key=lambda item: item[1].mean)
    luck = "" if lead.low > 0 or lead.high < 0 else ", which may be luck"
    return (
        f"That is {abs(lead.mean):,.0f} {'less' if lead.mean < 0 else 'more'} than the best baseline, {rival}{luck} "
        f"({lead.phrase('supporters', '{:+,.0f}'.format)})."
    )


def _by_depth(expected_spend: np.ndarray, test: Period, campaign: Campaign) -> dict[str, list[float]]:
    """Return the profit and the share of responders reached, at each per cent of the list."""
    spend = test.spend[_ranking(expected_spend)]
    ends = np.linspace(0, len(spend), 101).round().astype(int)
    profits, responders = (np.cumsum(np.append(0, values))[ends] for values in (campaign.profit(spend), spend > 0))
    return {"profit": profits.round(2).tolist(), "responders": (responders / max(responders[-1], 1)).round(4).tolist()}


def _deciles(expectation: Expectation, test: Period, campaign: Campaign) -> list[dict[str, float]]:
    probabilities, spend = expectation
    tenths = [rows for rows in np.array_split(_ranking(spend), 10) if len(rows)]
    return [
        {
            "decile": decile,
            "supporters": len(rows),
            "expected response": float(probabilities[rows].mean()),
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
