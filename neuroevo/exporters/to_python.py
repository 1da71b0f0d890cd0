"""Export to one Python file that needs only NumPy."""

import inspect
import textwrap
from typing import Any

import numpy as np

from neuroevo.data import clock, values
from neuroevo.exporters.program import Program
from neuroevo.exporters.source import digits, render
from neuroevo.network.expression import numpy_name, translate
from neuroevo.tasks.agent import spaces
from neuroevo.tasks.agent.model import Policy

RUNNER = "Python"


def write(subject: Program | Policy) -> bytes:
    sources = {
        "source_of_spaces": lambda: _body(spaces),
        "source_of_clock": lambda: _body(clock).removeprefix("import re").strip(),
        "source_of_fold": _source_of_fold,
    }
    return render("py", subject, array=_array, literal=ascii, expression=_expression, **sources)


def _expression(expression: str) -> str:
    return translate(expression, lambda name: f"np.{numpy_name(name)}")


def _body(module: Any) -> str:
    return inspect.getsource(module).split('"""', 2)[2].strip()


def _source_of_fold() -> str:
    functions = (inspect.getsource(function).strip() for function in (values.plain, values.fold))
    return "\n\n\n".join([f"_TYPOGRAPHY = {values._TYPOGRAPHY}", *functions])


def run(content: bytes, subject: Program | Policy, inputs: Any) -> np.ndarray:
    module: dict[str, Any] = {"__name__": "__main__"}
    exec(compile(content, "the export", "exec"), module)
    if isinstance(subject, Policy):
        return np.array([list(map(module["Network"](), episode)) for episode in inputs])
    return module["predict" if subject.model.target.problem == "regression" else "predict_proba"](inputs)


def _array(values: np.ndarray) -> str:
    """Numbers are kept as text, since Python takes a kilobyte of memory to compile each literal."""
    words = digits(values)
    lines = [" ".join(words[start : start + 8]) for start in range(0, len(words), 8)]
    text = f'"{" ".join(lines)}"' if len(lines) < 2 else '"""\n' + textwrap.indent("\n".join(lines), " " * 16) + '"""'
    return f"_array({text}, {', '.join(map(str, values.shape))})"
