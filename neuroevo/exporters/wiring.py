"""A network as a person sees it: named inputs and outputs, and one connection between any two."""

from dataclasses import dataclass

import numpy as np

from neuroevo.exporters.program import Curves, DerivedFeature, Layers, Program
from neuroevo.network.genome import Link
from neuroevo.network.surgery import heard_units
from neuroevo.tasks.agent.model import Policy
from neuroevo.tasks.table.model import Model

LONGEST_NAME, _SHORTEST_OPERAND = 32, 5


@dataclass(frozen=True, eq=False)
class Wiring:
    inputs: list[str]
    outputs: list[str]
    links: dict[Link, np.ndarray]
    activations: tuple[str, ...]
    widths: tuple[int, ...]


def wiring_of(model: Model | Policy, target: str | None = None) -> Wiring:
    """Describe the selected network. An input with several curves shows the strongest of their connections."""
    if isinstance(model, Policy):
        genome = model.networks[model.row].genome
        heard, layers = heard_units(genome, 0), Layers.of(genome, heard_units(genome, 0))
        units = [
            f"{kind}input {i}" for i in range(len(genome.inputs)) for kind in ("", "change of ")[: genome.channels]
        ]
        inputs, outputs = np.array(units)[heard].tolist(), [f"output {k}" for k in range(genome.widths[-1])]
        return Wiring(inputs, outputs, layers.links, layers.activations, layers.widths)
    ((curves, layers),) = (program := Program.of(model)).networks
    ends = np.cumsum([curve.units for curve in curves], dtype=int)

    def strongest(weights: np.ndarray) -> np.ndarray:
        parts = np.split(weights, ends)[:-1]
        return np.reshape(
            [part[np.abs(part).argmax(axis=0), range(part.shape[1])] for part in parts], (-1, weights.shape[1])
        )

    links = {link: weights if link[0] else strongest(weights) for link, weights in layers.links.items()}
    inputs = [_name(curve, program) for curve in curves]
    return Wiring(inputs, output_names(model, target), links, layers.activations, (len(inputs), *layers.widths[1:]))


def _name(curve: Curves, program: Program) -> str:
    """A long term loses the middles of its columns' names. Cut at its end, it could pass for another."""
    feature, mark = curve.feature, " ~" * bool(len(curve.values))
    name, letters = program.name(feature) + mark, LONGEST_NAME
    while isinstance(feature, DerivedFeature) and len(name) > LONGEST_NAME and letters >= _SHORTEST_OPERAND:
        name, letters = feature.term.name([_elided(one.name, letters) for one in program.table]) + mark, letters - 1
    return name


def _elided(text: str, letters: int) -> str:
    return text if len(text) <= letters else f"{text[: letters // 2]}…{text[-((letters - 1) // 2) :]}"


def output_names(model: Model, target: str | None) -> list[str]:
    return model.target.spellings[model.target.problem == "binary" :] or [target or "prediction"]
