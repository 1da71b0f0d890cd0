"""Writing a model as a file that runs without neuroevo. A new format is a module here and a line in `FORMATS`.

Each module has `write(program or policy)`, which returns the file's bytes, and `run(bytes, program or policy, inputs)`,
which returns what the file computes, or None if this machine cannot run it.
"""

import logging
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.errors import InputError, RunError, did_you_mean
from neuroevo.exporters.formula import unscaled
from neuroevo.exporters.program import Program
from neuroevo.files import replacing
from neuroevo.tasks.agent.model import Policy
from neuroevo.tasks.table.model import Model

log = logging.getLogger(__name__)

FORMATS = {"onnx": "to_onnx", "python": "to_python", "c": "to_c"}
_PROBES, _TOLERANCE = 64, 2e-4
"""Made-up rows lie further out than real ones, where rounding counts for more."""
_FURTHEST = 3.0
"""In clipped units: past the edges of most columns, where trends take over."""


def export(model: Any, format: str, path: str | Path) -> None:
    """Write a model as a file that runs without neuroevo, once the result has been checked against the model.

    Args:
        model: A model or a fitted estimator. What is selected of it is written: see its `select`.
        format: "onnx", "python" or "c".
        path: The file to write. One that exists is replaced.

    Raises:
        InputError: The format is unknown, or cannot hold this model.
        RunError: The export does not compute what the model does. Nothing is written.
    """
    if (name := format.lower()) not in FORMATS:
        raise InputError(f"There is no format {format!r}. {did_you_mean(format, FORMATS)}")
    writer, model = import_module(f"{__name__}.{FORMATS[name]}"), getattr(model, "model_", model)
    if hasattr(model, "core"):
        log.warning(
            "The export holds the networks alone. It reads the features that neuroevo makes of a series or log."
        )
        model = model.core
    subject = model if isinstance(model, Policy) else Program.of(model)
    content, (inputs, expected) = (
        writer.write(subject),
        _agent_probe(subject) if isinstance(subject, Policy) else _probe(subject),
    )
    if (found := writer.run(content, subject, inputs)) is None:
        verdict = f"It is unchecked, as {writer.RUNNER} is not installed"
    elif (gap := np.abs(np.reshape(found, expected.shape) - expected).max() / _spread(model)) <= _TOLERANCE:
        verdict = f"On {_PROBES} made-up inputs it is within {max(gap, 1e-9):.0e} of the model"
    else:
        raise RunError(f"The export differs from the model by {gap:.2g}, so it was not written. Please report this.")
    with replacing(Path(path)) as file:
        file.write(content)
    log.info("Wrote %s weights to %s. %s.", f"{model.size:,}", path, verdict)


def _spread(model: Model | Policy) -> float:
    return model.target.scale if isinstance(model, Model) else 1.0


def _probe(program: Program) -> tuple[pd.DataFrame, np.ndarray]:
    """Return rows like those of training, with gaps and unseen levels, and the model's estimates for them."""
    rng, model, columns = np.random.default_rng(0), program.model, dict[str, Any]()
    for feature in program.features:
        if program.columns[feature.column] == "text":
            words = [level for other in program.features if other.column == feature.column for level in other.levels]
            words += [f"\u201c{word}\u201d, un{word}" for word in words if feature.kind == "word"]
            columns[feature.column] = pd.Series(
                rng.choice(np.array([*words, "a new one", None], object), _PROBES), dtype=object
            )
        elif feature.column not in columns:
            recipe: Any = model.encoder.recipes[feature.column]
            scale = recipe.scale if feature.kind == "number" else recipe.scales["time"]
            values = np.where(
                rng.random(_PROBES) < 0.1, np.nan, unscaled(rng.uniform(-_FURTHEST, _FURTHEST, _PROBES), scale)
            )
            columns[feature.column] = values if feature.kind == "number" else pd.to_datetime(values.round(), unit="s")
    table = pd.DataFrame(columns or {"rows": 0.0}, range(_PROBES))
    return table, model.estimate(model.encoder.transform(table, columns))


def _agent_probe(policy: Policy) -> tuple[np.ndarray, np.ndarray]:
    """Return episodes of four steps, and the outputs. In a long one, a network with memory may magnify any rounding."""
    scaling, network = policy.networks[policy.row].scaling, policy.select(policy.selected).network
    steps = np.random.default_rng(0).normal(size=(_PROBES // 4, 4, len(scaling.gain)))
    episodes = scaling.centre + steps[:, :1] / scaling.gain + steps / np.maximum(scaling.change_gain, scaling.gain)
    outputs = []
    for episode in episodes:
        network.reset()
        outputs += [network(x) for x in episode]
    return episodes, np.array(outputs)
