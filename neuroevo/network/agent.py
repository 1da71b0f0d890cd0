"""A genome that is run one step at a time: the network that a fitness function calls."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroevo.network.activations import activate, activation_numbers
from neuroevo.network.compiled import Floats, Ints, compiled, f32
from neuroevo.network.genome import Genome, dense
from neuroevo.network.scaling import CHANGES, SQUARED_CHANGES, SQUARES, STEPS, VALUES, Scaling, Seen, nothing_seen

Doubles = NDArray[np.float64]

# A plan has a row of counts, a row for each layer, and a row for each link. Offsets are into the memory.
INPUTS, OUTPUTS, CHANNELS, LAYERS, SCRATCH = range(5)
_UNITS, _WIDTH, _BIAS, _ACTIVATION = range(4)
_SOURCE, _TARGET, _WEIGHTS = range(3)
# The rows of the senses, after those of `Seen`.
_CENTRE, _GAIN, _CHANGE_GAIN, _LAST = range(5, 9)


class Agent:
    """A network that is run one step at a time: what a fitness function is given, and what `evolve` finds.

    `agent(x)` returns the outputs, each in [-1, 1]. `agent.reset()` clears its memory of earlier calls. A function
    that numba has compiled can do both. An input that is NaN or infinite counts as 0 once scaled.

    Args:
        genome: The topology and weights.
        scaling: The centre and gain by which each input is scaled.

    Attributes:
        size: The number of non-zero weights.
        hidden_units: The number of units in all hidden layers.
        outputs: The number of outputs.
    """

    __slots__ = ("genome", "memory", "outputs", "plan", "scaling", "senses")

    def __init__(self, genome: Genome, scaling: Scaling) -> None:
        self.genome, self.scaling, self.outputs = genome, scaling, genome.widths[-1]
        widths, links, inputs = genome.widths, sorted(genome.links), len(genome.inputs)
        starts = np.cumsum([0, *(array.size for array in genome.arrays), *widths]).tolist()
        biases, units = starts[len(links) :], starts[len(genome.arrays) :]
        activations = activation_numbers(genome.activations)
        counts = (inputs, self.outputs, genome.channels, len(widths), starts[-1])
        layers = [(*layer, 0) for layer in zip(units, widths, biases, activations, strict=False)]
        self.plan = np.array([counts, *layers, *((*link, starts[1 + i], 0, 0) for i, link in enumerate(links))])
        self.memory = np.append(dense(genome.vector()), np.zeros(sum(widths) + 2 * max(widths), f32))
        unknown = np.full(inputs, np.nan)
        self.senses = np.vstack([nothing_seen(inputs), scaling.centre, scaling.gain, scaling.change_gain, unknown])

    def __call__(self, x: ArrayLike) -> Doubles:
        outputs = np.empty(self.outputs)
        if not step(self.plan, self.memory, self.senses, np.asarray(x, float).ravel(), outputs):
            raise ValueError(f"This network takes {self.plan[0, INPUTS]} inputs, and was given {np.size(x)}.")
        return outputs

    def reset(self) -> None:
        forget(self.plan, self.memory, self.senses)

    @property
    def size(self) -> int:
        """The number of non-zero weights."""
        return self.genome.size

    @property
    def hidden_units(self) -> int:
        return sum(self.genome.hidden)

    @property
    def seen(self) -> Seen:
        """The sums of all inputs since the agent was made."""
        return self.senses[:_CENTRE]

    @property
    def _numba_type_(self) -> Any:
        from neuroevo.network.agent_type import AGENT

        return AGENT

    def __reduce__(self) -> tuple[Any, ...]:
        return Agent, (self.genome, self.scaling)

    def __repr__(self) -> str:
        return f"<network {'-'.join(map(str, (self.plan[0, INPUTS], *self.genome.widths[1:])))} of size {self.size}>"


@compiled
def step(plan: Ints, memory: Floats, senses: Doubles, x: Doubles, outputs: Doubles) -> bool:
    """Write the outputs for `x`, and return whether it had the right length."""
    if len(x) != plan[0, INPUTS]:
        return False
    layers, links = plan[1 : 1 + plan[0, LAYERS]], plan[1 + plan[0, LAYERS] :]
    _sense(senses, x, memory[layers[0, _UNITS] :], plan[0, CHANNELS])
    for target in range(1, len(layers)):
        _feed(layers, links, target, memory, memory[plan[0, SCRATCH] :])
    for k in range(len(outputs)):
        # tanh would round large sums to exactly 1, and leave the largest of several outputs to chance.
        total = np.float64(memory[layers[-1, _UNITS] + k])
        outputs[k] = memory[layers[-1, _UNITS] + k] = total / np.sqrt(1 + total * total)
    return True


@compiled
def forget(plan: Ints, memory: Floats, senses: Doubles) -> None:
    for i in range(plan[1, _UNITS], len(memory)):
        memory[i] = 0
    for i in range(senses.shape[1]):
        senses[_LAST, i] = np.nan


@compiled
def _sense(senses: Doubles, x: Doubles, units: Floats, channels: int) -> None:
    for i in range(len(x)):
        value = x[i] if abs(x[i]) < 1e30 else np.nan
        change, senses[_LAST, i] = value - senses[_LAST, i], value
        if np.isnan(value):
            value = senses[_CENTRE, i]
        senses[STEPS, i] += 1
        senses[VALUES, i] += value
        senses[SQUARES, i] += value * value
        units[i * channels] = (value - senses[_CENTRE, i]) * senses[_GAIN, i]
        if channels > 1:
            known = not np.isnan(change)
            senses[CHANGES, i] += known
            senses[SQUARED_CHANGES, i] += change * change if known else 0.0
            units[i * channels + 1] = change * senses[_CHANGE_GAIN, i] if known else 0.0


@compiled
def _feed(layers: Ints, links: Ints, target: int, memory: Floats, scratch: Floats) -> None:
    """Compute one layer. It and the layers after it still hold the last step's values, which recurrent links read."""
    width = layers[target, _WIDTH]
    sums, biases, units = scratch[:width], memory[layers[target, _BIAS] :], memory[layers[target, _UNITS] :]
    for k in range(width):
        sums[k] = biases[k]
    for link in links:
        if link[_TARGET] == target:
            sources = memory[layers[link[_SOURCE], _UNITS] :]
            for j in range(layers[link[_SOURCE], _WIDTH]):
                source, weights = sources[j], memory[link[_WEIGHTS] + j * width :]
                for k in range(width):
                    sums[k] += source * weights[k]
    activate(layers[target, _ACTIVATION], sums, scratch[width:])
    for k in range(width):
        units[k] = min(max(sums[k], f32(-1e6)), f32(1e6))  # An unbounded unit that feeds itself would overflow.
