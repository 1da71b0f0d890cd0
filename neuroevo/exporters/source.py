"""What the exports to source code share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from neuroevo.exporters.program import Layers, Program
from neuroevo.network.activations import ACTIVATIONS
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
        return templates.get_template(f"table.{language}.jinja").render(facts, program=subject).encode()
    scored = subject.networks[subject.row]
    facts = {"scaling": scored.scaling, "layers": Layers.of(scored.genome), "channels": scored.genome.channels}
    return (
        templates.get_template(f"agent.{language}.jinja").render(facts, policy=subject, spaces=subject.spaces).encode()
    )
