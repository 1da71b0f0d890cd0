"""Logic gates by evolution alone, and the table for N-bit parity.

python experiments/gates.py                 evolves each gate, and prints the size that it needs
python experiments/gates.py 7 > parity.csv  writes the table that parity.yaml learns by backpropagation
"""

import sys
from collections.abc import Callable
from itertools import product

import numpy as np

from neuroevo import Agent, evolve
from neuroevo.agents import Evolved

ROWS = [(0, 0), (0, 1), (1, 0), (1, 1)]
GATES = {"AND": lambda a, b: a & b, "OR": lambda a, b: a | b, "XOR": lambda a, b: a ^ b}


def learn(gate: Callable[[int, int], int], seed: int = 0) -> Evolved:
    wanted = np.array([1 if gate(*row) else -1 for row in ROWS])

    def outputs(network: Agent) -> np.ndarray:
        return np.array([network(row)[0] for row in ROWS])

    return evolve(
        lambda network, rng: -np.mean((outputs(network) - wanted) ** 2),
        inputs=2,
        outputs=1,
        noisy=False,
        solved=lambda network: (outputs(network) * wanted > 0).all(),
        seed=seed,
    )


def parity_table(bits: int) -> str:
    rows = [(*row, "odd" if sum(row) % 2 else "even") for row in product((0, 1), repeat=bits)]
    return "".join(",".join(map(str, row)) + "\n" for row in [(*(f"bit{i}" for i in range(bits)), "parity"), *rows])


if __name__ == "__main__":
    if sys.argv[1:]:
        print(parity_table(int(sys.argv[1])), end="")
    else:
        for name, gate in GATES.items():
            result = learn(gate)
            print(f"{name}: {result.network.hidden_units} hidden units after {result.evaluations} evaluations")
