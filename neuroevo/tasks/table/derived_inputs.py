"""The inputs that a model derives from a table's columns, by name."""

from collections import defaultdict
from typing import Any

from neuroevo.network.derived import Term
from neuroevo.network.strength import own_strengths
from neuroevo.network.surgery import tidy

MOST_SHOWN = 10


def derived_inputs(model: Any) -> list[str]:
    """Return the names of the derived inputs of what is selected, such as `price / carat`, the most relied-on first.

    Reliance is judged by the weights alone, and summed over the members of an ensemble.

    Args:
        model: A fitted estimator, or the model of a table, a forecast or a mailing list.
    """
    model = getattr(model, "model_", model)
    model, reliance = getattr(model, "core", model), defaultdict[Term, float](float)
    for genome, weight in ((tidy(g, model.grid), weight) for g, weight in model.parts if g.derived and weight):
        for one, strength in zip(genome.derived, own_strengths(genome)[len(genome.plain_inputs) :], strict=True):
            reliance[one.term] += abs(weight) * strength**0.5
    names = model.encoder.names
    return list(dict.fromkeys(term.name(names) for term in sorted(reliance, key=lambda term: -reliance[term])))
