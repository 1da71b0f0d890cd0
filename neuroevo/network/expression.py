"""Functions of one variable, written once as text and then computed or translated.

An expression is in `z`, and reads the same in Python and C: numbers, brackets, `+ - * /`, `max`, and the functions that
NumPy, C and ONNX all know by one name, such as `sqrt`, `exp`, `log`, `tanh` and `cos`. In C, `1 / 2` is 0: write 0.5.
Expressions come from this package's tables, never from users or files.
"""

import re
from collections.abc import Callable
from functools import cache
from types import CodeType
from typing import Any


def evaluate(expression: str, z: Any, function: Callable[[str], Callable[..., Any]]) -> Any:
    """Return the expression's value at `z`. `function` returns the function of each name in it."""
    code = _compiled(expression)
    return eval(code, {name: z if name == "z" else function(name) for name in code.co_names})


def translate(expression: str, rename: Callable[[str], str]) -> str:
    """Return the expression with each of its functions renamed."""
    return re.sub(r"\w+(?=\()", lambda match: rename(match[0]), expression)


def numpy_name(name: str) -> str:
    return "maximum" if name == "max" else name


@cache
def _compiled(expression: str) -> CodeType:
    return compile(expression, expression, "eval")
