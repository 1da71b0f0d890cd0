"""What the exports to source code share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from neuroevo.exporters.program import DerivedFeature, Layers, Program
from neuroevo.network.activations import ACTIVATIONS
from neuroevo.network.derived import CROSS, REACH, Column, Term
from neuroevo.tasks.agent.model import Policy


def digits(values: Any) -> list[str]:
    """Return the shortest spellings from which float32 numbers come back whole."""
    return [text.removesuffix(".0") for text in np.ravel(values).astype(np.float32).astype(str).tolist()]


def render(language: str, subject: Program | Policy, **helpers: Callable[..., Any]) -> bytes:
    """Fill in a template. Users' text reaches it only through a helper that makes a literal of it."""
    loader = PackageLoader(__package__, ".")
    templates = Environment(
        loader=loader, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    templates.globals |= helpers | {"activations": ACTIVATIONS}
    if isinstance(subject, Program):
        facts = {"model": subject.model, "target": subject.model.target, "features": subject.features}
        places = {feature: place for place, feature in enumerate([*subject.features, *subject.derived])}
        facts |= {"places": places, "reach": REACH, "derivation": partial(_derivation, subject, places)}
        return templates.get_template(f"table.{language}.jinja").render(facts, program=subject).encode()
    scored = subject.networks[subject.row]
    facts = {"scaling": scored.scaling, "layers": Layers.of(scored.genome), "channels": scored.genome.channels}
    return (
        templates.get_template(f"agent.{language}.jinja").render(facts, policy=subject, spaces=subject.spaces).encode()
    )


def _derivation(program: Program, places: dict[Any, int], feature: DerivedFeature, prefix: str = "") -> str:
    """Return a derived feature as an expression, in C and Python alike, in the array `x` of the table's features.

    The templates define the functions that it calls, under names that begin with `prefix`.
    """

    def call(function: str, *arguments: object) -> str:
        return f"{prefix}{function}({', '.join(map(str, arguments))})"

    def spelt(term: Column | Term) -> str:
        if isinstance(term, Column):
            x = f"x[{places[program.table[term.feature]]}]"
            return x if term.levels else call("operand", x, term.centre, term.spread, term.clip)
        left, right = spelt(term.left), spelt(term.right)
        if term.operation == CROSS:
            return f"({left} * {term.right.levels} + {right})"
        return call("ratio", left, right, term.zero) if term.operation == "/" else f"({left} {term.operation} {right})"

    return call("standardised", spelt(feature.term), *feature.scale) if feature.scale else spelt(feature.term)
