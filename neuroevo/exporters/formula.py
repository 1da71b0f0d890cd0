"""A tiny network, written out."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from neuroevo.data.features import CLIP, Scale
from neuroevo.exporters.program import Curves, DerivedFeature, Feature, Layers, Program, Trend
from neuroevo.exporters.wiring import output_names
from neuroevo.network.activations import ACTIVATIONS
from neuroevo.network.derived import REACH, Term
from neuroevo.tasks.agent.model import Policy
from neuroevo.tasks.table.model import Model

LARGEST = 40
_UNITS = {"time": ", in seconds since 1970", "weekday": ", from Monday as 0"}
_DEFINITIONS = {
    "soft": f"soft(z) = z / sqrt(1 + (z / {CLIP:g})^2)",
    **{name: f"{name}(z) = {a.definition}" for name, a in ACTIVATIONS.items() if a.definition != f"{name}(z)"},
    "squash": "squash(z) = z / sqrt(1 + z^2)",
    "curve": "curve: straight from point to point in the scaled input, and level past its ends",
}


def formula(model: Model | Policy, target: str | None = None) -> list[str]:
    """Return the selected network as lines of arithmetic, with four digits. A number that is missing counts as 0."""
    lines = list(_of_agent(model) if isinstance(model, Policy) else _of_table(model, target))
    called = set(re.findall(r"(\w+)\(", "\n".join(lines)))
    return lines + [definition for name, definition in _DEFINITIONS.items() if name in called]


def sums(layers: Layers, layer: int, names: list[list[str]], digits: int = 4) -> Iterator[str]:
    """Yield the weighted sum that each unit of a layer takes. `names` are those of each layer's units."""
    for unit, bias in enumerate(layers.biases[layer - 1]):
        terms = [
            f"{weights[i, unit]:.{digits}g} * {names[source][i]}"
            for source, weights in layers.into(layer).items()
            for i in np.flatnonzero(weights[:, unit])
        ]
        yield " + ".join(terms + [f"{bias:.{digits}g}"] * bool(bias or not terms)).replace("+ -", "- ")


def _hidden(layers: Layers, inputs: list[str], outputs: list[str]) -> tuple[list[str], list[str]]:
    """Return the lines of the hidden units, and the sums of the outputs."""
    starts = np.cumsum([1, *layers.widths[1:-1]])
    names = [inputs, *([f"h{n}" for n in range(a, b)] for a, b in pairwise(starts)), outputs]
    lines = []
    for layer in range(1, len(names)):
        known = [units if source < layer else [f"last({unit})" for unit in units] for source, units in enumerate(names)]
        totals = list(sums(layers, layer, known))
        if layer < len(names) - 1:
            lines += [f"{n} = {layers.activations[layer - 1]}({s})" for n, s in zip(names[layer], totals, strict=True)]
    return lines, totals


def _of_agent(policy: Policy) -> Iterator[str]:
    scored = policy.networks[policy.row]
    scaling, layers, inputs = scored.scaling, Layers.of(scored.genome), list[str]()
    read = np.logical_or.reduce([weights.any(axis=1) for (source, _), weights in layers.links.items() if not source])
    for i, (centre, gain) in enumerate(zip(scaling.centre, scaling.gain, strict=True)):
        value = f"(input[{i}] {_less(centre, 1 / gain)})" if centre else f"input[{i}]"
        change = f"(input[{i}] - last(input[{i}]))"
        for name, factor, term in [(f"x{i}", gain, value), (f"d{i}", scaling.change_gain[i], change)][
            : scored.genome.channels
        ]:
            if read[len(inputs)]:
                yield f"{name} = {factor:.4g} * {term}"
            inputs.append(name)
    outputs = [f"output[{k}]" for k in range(layers.widths[-1])]
    lines, totals = _hidden(layers, inputs, outputs)
    yield from [*lines, *(f"{name} = squash({total})" for name, total in zip(outputs, totals, strict=True))]


def _of_table(model: Model, target: str | None) -> Iterator[str]:
    program = Program.of(model)
    ((curves, layers),) = program.networks
    inputs = [_input(curve, unit, program) for curve in curves for unit in range(curve.units)]
    yield from (f"{name} = {text}" for name, text, _ in _excesses(program.trending, program))
    operands = [f"({_held(one, program)})" if one.trends else _named(one) for one in program.table]
    numbers = [one for one in program.derived if one.scale]
    yield from (f"{_held(one, program)} = {one.term.name(operands)}" for one in numbers)
    yield from (f"x{number} = {text}" for number, text in enumerate(inputs, 1))
    lines, totals = _hidden(layers, [f"x{number + 1}" for number in range(len(inputs))], [])
    yield from lines
    yield from _of_outputs(program, output_names(model, target), totals)
    if numbers:
        yield _limits(numbers, program)


def _of_outputs(program: Program, names: list[str], totals: list[str]) -> Iterator[str]:
    model = program.model
    if model.target.problem == "regression":
        yield from _of_regression(program, names[0], totals[0])
        return
    for name, total, offset in zip(names, totals, program.offsets, strict=True):
        yield f"log odds of {name!r} = {total}" + f" {offset:+.4g}" * bool(offset)
    if model.doubt.any():
        gains = ", ".join(
            f"{name!r}: {gain:.4g}" for name, gain in zip(model.target.spellings, model.doubt, strict=True)
        )
        yield f"In case this was luck, each probability is multiplied by {1 - model.doubt.sum():.4g} and gains {gains}"


def _of_regression(program: Program, name: str, total: str) -> Iterator[str]:
    target, (low, high) = program.model.target, program.model.bounds
    centre = _exact(target.mean + target.scale * program.offsets[0], target.scale)
    yield f"{name} = {centre} + {target.scale:.4g} * ({total})"
    terms = []
    for excess, _, trend in _excesses(program.trending, program):
        sign = math.copysign(1, trend.limit - trend.edge)
        slope, gain = sign * target.scale * trend.slope, sign * trend.gain
        factor = f"({slope:.4g} + {gain:.4g} * ({name} {_less(target.mean, target.scale)}))" if gain else f"{slope:.4g}"
        terms.append(f" + {factor} * {excess}")
    if terms:
        yield f"{name} = {name}{''.join(terms)}".replace("+ -", "- ")
    if math.isfinite(low):
        yield f"{name} = {low:g} + relu({name} {_less(low, target.scale)})" if low else f"{name} = relu({name})"
    if math.isfinite(high):
        yield f"{name} = {high:g} - relu({high:g} - {name})"


def _excesses(features: list[Feature], program: Program) -> Iterator[tuple[str, str, Trend]]:
    """Yield the name and the arithmetic of how far a value lies past the edge of each trend, and that trend."""
    for feature in features:
        number = program.trending.index(feature) + 1 if feature.trends else 0
        for trend in feature.trends:
            edge, limit = trend[:2]
            name, spread = _named(feature), abs(limit - edge) / 100
            if limit > edge:
                yield f"above{number}", f"relu({name} {_less(edge, spread)})", trend
            else:
                yield f"below{number}", f"relu({_exact(edge, spread)} - {name})", trend


def _named(feature: Feature) -> str:
    return f"[{feature.name}{_UNITS.get(feature.kind, '')}]"


def _held(feature: Feature | DerivedFeature, program: Program) -> str:
    """Return the number that the networks read, before it is scaled: within the edges of any trends."""
    if isinstance(feature, DerivedFeature):
        return f"d{[one for one in program.derived if one.scale].index(feature) + 1}"
    excesses = (excess for excess, *_ in _excesses([feature], program))
    return _named(feature) + "".join(f" {'-' if excess.startswith('above') else '+'} {excess}" for excess in excesses)


def _limits(derived: list[DerivedFeature], program: Program) -> str:
    """Say where derived numbers depart from plain arithmetic."""
    spans = []
    for column in dict.fromkeys(column for one in derived for column in one.term.columns):
        low, high = (_exact(column.centre + side * column.spread, REACH * column.spread) for side in (-REACH, REACH))
        spans.append(f"{_named(program.table[column.feature])} from {low} to {high}")
    return f"d: missing if a column in it is, or if it divides by 0. It holds {', '.join(spans)}"


def _by_level(feature: Feature, values: np.ndarray) -> str:
    pairs = [f"{at}: {value:.4g}" for at, value in zip(feature.levels, values[1:], strict=True) if value or values[0]]
    return f"by {_named(feature)}: {', '.join([*pairs, f'any other: {values[0]:.4g}'])}"


def _by_levels(cross: Term, values: np.ndarray, program: Program) -> str:
    levels = product(*(("any other", *program.table[column.feature].levels) for column in cross.columns))
    pairs = [f"({', '.join(at)}): {value:.4g}" for at, value in zip(levels, values, strict=True) if value]
    return f"by {cross.name(list(map(_named, program.table)))}: {', '.join([*pairs, 'the rest: 0'])}"


def _input(curve: Curves, unit: int, program: Program) -> str:
    feature, values = curve.feature, curve.values[:, unit]
    missing = f", or {curve.missing[unit]:.4g} if missing" * bool(curve.missing[unit])
    if feature.scale is None:
        if isinstance(feature, DerivedFeature):
            return _by_levels(feature.term, values, program) + missing
        return _by_level(feature, values) + missing
    name, (centre, spread, clip) = _held(feature, program), feature.scale
    scaled = f"{'soft' * (clip == CLIP)}(({name} {_less(centre, spread)}) / {spread:.4g})"
    points = ", ".join(
        f"{_exact(x, spread)}: {y:.4g}" for x, y in zip(unscaled(curve.knots, feature.scale), values, strict=True)
    )
    terms = [scaled] * (curve.direct and not unit) + [f"curve({name}; {points})"] * bool(values.any())
    return (" + ".join(terms) or "0") + missing


def _exact(value: float, spread: float) -> str:
    """Spell a value to within about a thousandth of `spread`."""
    return f"{value:.{min(4 + int(np.log10(max(abs(value) / spread, 1))), 17)}g}"


def _less(centre: float, spread: float) -> str:
    return f"{'+' if centre < 0 else '-'} {_exact(abs(centre), spread)}"


def unscaled(values: np.ndarray, scale: Scale) -> np.ndarray:
    """Return scaled values in their column's own units."""
    values = values.astype(float)
    return scale.centre + scale.spread * values / np.sqrt(np.maximum(1 - np.square(values / scale.clip), 1e-12))
