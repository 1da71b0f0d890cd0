"""Building an ONNX graph with arithmetic."""

from collections.abc import Iterable
from functools import partialmethod
from typing import Any

import numpy as np

from neuroevo.errors import require_extra
from neuroevo.network.expression import evaluate

require_extra("onnx", "onnx", "This format")

from onnx import helper, numpy_helper  # noqa: E402


def element(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    def __init__(self, taken: Iterable[str]) -> None:
        """`taken` are the names of the inputs, which no other value may have."""
        self.nodes, self.constants, self.inputs, self.outputs = (list[Any]() for _ in range(4))
        self._taken = set(taken)

    def input(self, name: str, dtype: Any, *shape: int) -> Value:
        self.inputs.append(helper.make_tensor_value_info(name, element(dtype), ["rows", *shape]))
        return Value(self, name, dtype)

    def output(self, name: str, value: Value, *shape: int) -> None:
        self.nodes.append(helper.make_node("Identity", [value.name], [name := self._free(name)]))
        self.outputs.append(helper.make_tensor_value_info(name, element(value.dtype), ["rows", *shape]))

    def constant(self, values: Any, dtype: Any) -> Value:
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), self._free(f"c{len(self.constants)}")))
        return Value(self, self.constants[-1].name, dtype)

    def op(self, kind: str, *inputs: Value, dtype: Any = None, **attributes: Any) -> Value:
        """The result has the type of the first input, unless `dtype` says another."""
        name = self._free(f"v{len(self.nodes)}")
        self.nodes.append(helper.make_node(kind, [value.name for value in inputs], [name], **attributes))
        return Value(self, name, dtype or inputs[0].dtype)

    def serialised(self) -> bytes:
        graph = helper.make_graph(self.nodes, "neuroevo", self.inputs, self.outputs, self.constants)
        newest = 20 if any(node.op_type == "RegexFullMatch" for node in self.nodes) else 18
        sets = [helper.make_opsetid("", newest), helper.make_opsetid("ai.onnx.ml", 2)]
        return helper.make_model(graph, opset_imports=sets, ir_version=9, producer_name="neuroevo").SerializeToString()

    def _free(self, name: str) -> str:
        return self._free(f"{name}_") if name in self._taken else name


class Value:
    def __init__(self, graph: Graph, name: str, dtype: Any) -> None:
        self.graph, self.name, self.dtype = graph, name, dtype

    def op(self, kind: str, *others: Any, **options: Any) -> Value:
        """Plain numbers among `others` take this value's type."""
        return self.graph.op(kind, self, *map(self._like, others), **options)

    def indexed(self, kind: str, *indices: Any, **options: Any) -> Value:
        """Apply an operator that takes axes, a shape or indices."""
        return self.op(
            kind, *(i if isinstance(i, Value) else self.graph.constant(i, np.int64) for i in indices), **options
        )

    def cast(self, dtype: Any) -> Value:
        return self.op("Cast", dtype=dtype, to=element(dtype))

    def clip(self, low: float, high: float) -> Value:
        return self.op("Clip", low, high)

    def unless(self, condition: Value, other: Any) -> Value:
        return self.graph.op("Where", condition, self._like(other), self, dtype=self.dtype)

    def through(self, expression: str) -> Value:
        """Return an expression in `z` at this value."""
        return evaluate(expression, self, lambda name: lambda first, *others: first.op(name.capitalize(), *others))

    def _reflected(self, kind: str, other: Any) -> Value:
        return self._like(other).op(kind, self)

    def __floordiv__(self, other: Any) -> Value:
        return (self / other).op("Floor")

    def __mod__(self, other: Any) -> Value:
        return self - self // other * other

    __add__: Any = partialmethod(op, "Add")
    __sub__: Any = partialmethod(op, "Sub")
    __mul__: Any = partialmethod(op, "Mul")
    __truediv__: Any = partialmethod(op, "Div")
    __radd__: Any = partialmethod(_reflected, "Add")
    __rsub__: Any = partialmethod(_reflected, "Sub")
    __rmul__: Any = partialmethod(_reflected, "Mul")
    __rtruediv__: Any = partialmethod(_reflected, "Div")
    __neg__: Any = partialmethod(op, "Neg")
    __matmul__: Any = partialmethod(op, "MatMul")

    def _like(self, other: Any) -> Value:
        return other if isinstance(other, Value) else self.graph.constant(other, self.dtype)
