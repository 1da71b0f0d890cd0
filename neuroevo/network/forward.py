"""The compiled forward pass."""

from neuroevo.network.compiled import Floats, Ints, compiled
from neuroevo.network.grid import Rows
from neuroevo.network.layers import embedding, linear
from neuroevo.network.layers.embedding import Curves
from neuroevo.network.memory import Net


@compiled
def forward(net: Net, curves: Curves, rows: Rows, numbers: Ints, out: Floats) -> None:
    """Write the outputs for the rows in `numbers` to `out`, of shape (rows, outputs)."""
    last = net.layers[-1]
    embedding.sum_increments(curves, net.weights)
    for start in range(0, len(numbers), net.batch):
        batch = numbers[start : start + net.batch]
        embedding.forward(net, curves, rows, batch)
        for index in range(1, len(net.layers)):
            linear.forward(net, index)
        for b in range(len(batch)):
            for k in range(last.width):
                out[start + b, k] = net.units[last.units + b * last.stride + k]
