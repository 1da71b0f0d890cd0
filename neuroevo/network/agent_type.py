"""Teaches numba what an `Agent` is, so that a compiled fitness calls it without leaving compiled code."""

from typing import Any

import numpy as np
from numba import extending, types
from numba.core import cgutils

from neuroevo.network.agent import OUTPUTS, forget, step

_ARRAYS = {"plan": types.int64[:, ::1], "memory": types.float32[::1], "senses": types.float64[:, ::1]}


class AgentType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="network")


AGENT = AgentType()
for _name in _ARRAYS:
    extending.make_attribute_wrapper(AgentType, _name, _name)


@extending.register_model(AgentType)
class _Model(extending.models.StructModel):
    def __init__(self, manager: Any, kind: AgentType) -> None:
        super().__init__(manager, kind, list(_ARRAYS.items()))


@extending.unbox(AgentType)
def _unbox(kind: AgentType, agent: Any, context: Any) -> extending.NativeValue:
    native = cgutils.create_struct_proxy(kind)(context.context, context.builder)
    for name, array_type in _ARRAYS.items():
        array = context.pyapi.object_getattr_string(agent, name)
        setattr(native, name, context.unbox(array_type, array).value)
        context.pyapi.decref(array)
    return extending.NativeValue(native._getvalue())


def _call(agent: Any, x: Any) -> Any:
    outputs = np.empty(agent.plan[0, OUTPUTS])
    if not step(agent.plan, agent.memory, agent.senses, np.asarray(x, np.float64).ravel(), outputs):
        raise ValueError("The network was given another number of inputs than `inputs` says.")
    return outputs


def _reset(agent: Any) -> Any:
    forget(agent.plan, agent.memory, agent.senses)


@extending.overload_method(AgentType, "__call__")
def _type_call(agent: Any, x: Any) -> Any:
    return _call


@extending.overload_method(AgentType, "reset")
def _type_reset(agent: Any) -> Any:
    return _reset


@extending.lower_builtin(AgentType, AgentType, types.Any)
def _lower_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """numba types `agent(x)` by `__call__`, but looks for its code under the type."""
    return context.compile_internal(builder, _call, signature, arguments)
