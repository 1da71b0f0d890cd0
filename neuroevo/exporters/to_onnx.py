"""Export to ONNX, with one input for each column."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.data.columns import as_numbers, as_seconds, spell
from neuroevo.data.features import DAY, Scale
from neuroevo.errors import InputError
from neuroevo.exporters.graph import Graph, Value
from neuroevo.exporters.program import Curves, DerivedFeature, Feature, Layers, Program, Trend
from neuroevo.network.activations import ACTIVATIONS, Activation
from neuroevo.network.derived import CROSS, REACH, Column, Term
from neuroevo.tasks.agent.model import Policy

RUNNER = "onnxruntime"
f32 = np.float32
_OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div"}
Input = Feature | DerivedFeature


def write(subject: Program | Policy) -> bytes:
    return (_agent(subject) if isinstance(subject, Policy) else _table(subject)).serialised()


def run(content: bytes, subject: Program | Policy, inputs: Any) -> np.ndarray | None:
    if find_spec("onnxruntime") is None:
        return None
    import onnxruntime

    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    if isinstance(subject, Policy):
        return session.run(None, {"inputs": inputs.reshape(-1, inputs.shape[-1])})[0]
    readers: dict[str, Any] = {"number": as_numbers, "date": as_seconds}
    readers["text"] = lambda values: np.array(["" if pd.isna(value) else spell(value) for value in values], object)
    feeds = {name: readers[kind](inputs[name]) for name, kind in subject.columns.items()}
    return session.run(None, feeds or {"rows": np.zeros(len(inputs))})[-1]


def _table(program: Program) -> Graph:
    graph, target = Graph(kinds := program.columns or {"rows": "number"}), program.model.target
    columns = {name: graph.input(name, object if kind == "text" else float) for name, kind in kinds.items()}
    rows = graph.op("ConstantOfShape", next(iter(columns.values())).op("Shape"), dtype=f32).indexed("Unsqueeze", [1])
    knots, features = _knots(program), _features(program, columns)
    read = [_located(features[feature], feature, knots[feature]) for feature in knots]
    values, cells = (graph.op("Concat", *parts, axis=1) for parts in zip(*read, strict=True)) if read else (rows, rows)
    total = rows.cast(float) + program.offsets
    for some, layers in program.networks:
        total += _through(layers, _input_layer(some, knots, values, cells) if some else rows, rows).cast(float)
    if target.problem == "regression":
        output = total.indexed("Squeeze", [1])
        trends = ((trend, columns[feature.column]) for feature in program.trending for trend in feature.trends)
        output = sum((_excess(trend, column) * (output * trend.gain + trend.slope) for trend, column in trends), output)
        output = output.through(program.model.loss.inverse_link)
        graph.output("prediction", (output * target.scale + target.mean).clip(*program.model.bounds))
        return graph
    probabilities = (graph.op("Concat", rows.cast(float), total, axis=1) if target.problem == "binary" else total).op(
        "Softmax"
    )
    probabilities = probabilities * (1 - program.model.doubt.sum()) + program.model.doubt
    merits = probabilities if program.model.costs is None else probabilities @ -program.model.costs
    labels = graph.constant(target.classes, target.classes.dtype)
    graph.output("prediction", labels.indexed("Gather", merits.op("ArgMax", axis=1, keepdims=0)))
    graph.output("probabilities", probabilities, len(target.classes))
    return graph


def _knots(program: Program) -> dict[Input, np.ndarray]:
    """Return the knots of all the curves of each input."""
    knots = dict.fromkeys(program.inputs, np.zeros(0))
    for curve in (curve for curves, _ in program.networks for curve in curves):
        knots[curve.feature] = np.union1d(knots[curve.feature], curve.knots)
    return knots


def _features(program: Program, columns: dict[str, Value]) -> dict[Input, Value]:
    """Return the table's features and the derived ones, as float32 of shape (rows, 1), NaN where they are missing."""
    features: dict[Input, Value] = {one: _feature(one, columns[one.column]) for one in program.features}
    known: dict[str, Value] = {}

    def value(term: Column | Term) -> Value:
        if (key := repr(term)) not in known:
            if isinstance(term, Column):
                known[key] = _operand(term, features[program.table[term.feature]])
            else:
                known[key] = _operation(term, value(term.left), value(term.right))
        return known[key]

    for one in program.derived:
        x = value(one.term)
        features[one] = _standardised(x, one.scale, x.op("IsNaN")) if one.scale else x
    return features


def _operand(column: Column, x: Value) -> Value:
    """Return the index of a level, or a number in its own units as a double, rounded as it is in the model."""
    if column.levels:
        return x
    part = (x := x.cast(float)) / column.clip
    z = x / (1 - part * part).clip(1e-12, 1).op("Sqrt")
    return (z.clip(-REACH, REACH) * column.spread + column.centre).unless(x.op("IsNaN"), np.nan)


def _operation(term: Term, left: Value, right: Value) -> Value:
    if term.operation == CROSS:
        return left * term.right.levels + right
    if term.operation == "/":
        right = right.unless(right.op("Abs").op("LessOrEqual", term.zero), np.nan)
    return left.op(_OPERATORS[term.operation], right)


def _standardised(x: Value, scale: Scale, missing: Value) -> Value:
    z = ((x - scale.centre) / scale.spread).clip(-1e6, 1e6).cast(f32).unless(missing, np.nan)
    return z / ((part := z / scale.clip) * part + 1).op("Sqrt")


def _feature(feature: Feature, column: Value) -> Value:
    if column.dtype is object:
        levels = {} if feature.kind == "word" else {level: float(i) for i, level in enumerate(feature.levels, 1)}
        x = _looked_up(column, levels | {"": np.nan}, np.nan if feature.kind == "flag" else 0.0)
        if feature.kind == "word":
            pattern = rf"(?is)(.*[^\pL\pN_])?{feature.levels[0]}([^\pL\pN_].*)?"
            x += column.op("RegexFullMatch", pattern=pattern).cast(f32)
        x = (x - (feature.kind == "flag")).cast(float)
    else:
        x = _PARTS.get(feature.kind, lambda x: x)(column)
    if feature.scale is not None:
        x = _standardised(x.clip(*feature.edges), feature.scale, (x - x).op("IsNaN"))
    return x.cast(f32).indexed("Unsqueeze", [1])


def _excess(trend: Trend, column: Value) -> Value:
    """It is 0 where the value is missing, or lies outside the trend's span."""
    low, high = sorted((trend.edge, trend.limit))
    inside = column.op("Greater", low).op("And", column.op("Less", high))
    return (column - trend.edge).unless(inside.op("Not"), 0)


def _looked_up(texts: Value, table: dict[str, float], otherwise: float) -> Value:
    entries = {"keys_strings": list(table), "values_floats": list(table.values()), "default_float": otherwise}
    return texts.op("LabelEncoder", dtype=f32, domain="ai.onnx.ml", **entries)


def _month(seconds: Value) -> Value:
    """Days are counted within a cycle of 400 years, from a 1 March, so that leap days come last."""
    day = (seconds // DAY + 719468) % 146097
    year = (day - day // 1460 + day // 36524 - day // 146096) // 365
    return (((day - year * 365 - year // 4 + year // 100) * 5 + 2) // 153 + 2) % 12 + 1


_PARTS: dict[str, Callable[[Value], Value]] = {
    "month": _month,
    "weekday": lambda seconds: (seconds // DAY + 3) % 7,
    "hour": lambda seconds: seconds // 3600 % 24,
}


def _located(x: Value, feature: Input, knots: np.ndarray) -> tuple[Value, Value]:
    """Return a feature with 0 for missing, and its cell: 0 if missing, else 1 plus its level or the knots up to it."""
    missing, cell = x.op("IsNaN"), x
    if feature.scale is not None:
        cell = x.op("GreaterOrEqual", np.append(knots, np.inf)).cast(f32).indexed("ReduceSum", [1])
    return x.unless(missing, 0), (cell + 1).unless(missing, 0).cast(np.int64)


def _input_layer(curves: list[Curves], knots: dict[Input, np.ndarray], values: Value, cells: Value) -> Value:
    """All of a network's curves are looked up at once: from each cell to its bin, and from there to its line."""
    graph, width = values.graph, max(curve.units for curve in curves)
    tables = [_bins(curve, knots[curve.feature], width) for curve in curves]
    firsts = np.cumsum([0, *(len(table[1]) for table in tables)])
    bin_of = np.concatenate([table[0] + first for table, first in zip(tables, firsts, strict=False)])
    order = [list(knots).index(curve.feature) for curve in curves]
    cell = cells.indexed("Gather", order, axis=1) + np.cumsum([0, *(len(table[0]) for table in tables[:-1])])
    bin = graph.constant(bin_of, np.int32).indexed("Gather", cell)
    start, per_width, height, increment = (
        graph.constant(np.concatenate(parts), f32).indexed("Gather", bin)
        for parts in list(zip(*tables, strict=True))[1:]
    )
    x = values.indexed("Gather", order, axis=1).indexed("Unsqueeze", [2])
    direct = np.outer([curve.direct for curve in curves], np.eye(width)[0])
    units = height + ((x - start) * per_width).clip(0, 1) * increment + x * direct
    kept = [index * width + unit for index, curve in enumerate(curves) for unit in range(curve.units)]
    return units.indexed("Reshape", [-1, len(curves) * width]).indexed("Gather", kept, axis=1)


def _bins(curve: Curves, all_knots: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
    """Return each cell's bin, and each bin's start, inverse width, height and increment. The first is `missing`."""
    padding = ((0, 0), (0, width - curve.units))
    heights = np.pad(np.vstack([curve.missing, curve.values, np.zeros(curve.units)]), padding)
    starts, per_widths, increments = np.zeros((len(heights), 1)), np.zeros((len(heights), 1)), np.zeros_like(heights)
    if curve.feature.scale is None:
        return np.arange(len(heights)), starts, per_widths, heights, increments
    if len(curve.knots):
        starts[1:-2, 0], per_widths[1:-2, 0] = curve.knots[:-1], 1 / np.diff(curve.knots.astype(float))
        increments[1:-2] = np.diff(heights[1:-1], axis=0)
    bin_of = np.maximum(np.searchsorted(curve.knots, np.append(-np.inf, all_knots), "right"), 1)
    return np.append(0, bin_of), starts, per_widths, heights, increments


def _through(layers: Layers, inputs: Value, zeros: Value) -> Value:
    units = [inputs]
    for layer, (bias, activation) in enumerate(zip(layers.biases, (*layers.activations, "identity"), strict=True), 1):
        products = [units[source] @ weights for source, weights in layers.into(layer).items()] or [zeros]
        units.append(_activated(ACTIVATIONS[activation], sum(products[1:], products[0]) + bias))
    return units[-1]


def _activated(activation: Activation, sums: Value) -> Value:
    return sums.op(activation.onnx) if activation.onnx else sums.through(activation.definition)


def _agent(policy: Policy) -> Graph:
    scored, graph = policy.networks[policy.row], Graph(["inputs"])
    if scored.genome.channels > 1:
        raise InputError(
            "This network has a memory, which ONNX would not keep between steps. Export it as python or c."
        )
    x = graph.input("inputs", float, len(scored.scaling.gain))
    x = ((x - scored.scaling.centre) * scored.scaling.gain).unless((x - x).op("IsNaN"), 0).cast(f32)
    sums = _through(Layers.of(scored.genome), x, x.indexed("ReduceSum", [1]) * 0).cast(float)
    graph.output("outputs", sums / (sums * sums + 1).op("Sqrt"), scored.genome.widths[-1])
    return graph
