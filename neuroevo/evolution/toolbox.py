"""The DEAP toolboxes of the four methods, and the guard through which a search calls one."""

import math
import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from deap import base
from deap.tools.emo import assignCrowdingDist, selTournamentDCD
from numpy.random import Generator

from neuroevo.errors import InputError
from neuroevo.evolution import operators, selection
from neuroevo.evolution.individual import Individual
from neuroevo.evolution.space import Context, Space
from neuroevo.network.genome import Genome

Toolbox = base.Toolbox

_MUTATION = "mutate_"
_DCD_GROUP = 4
"""DEAP's `selTournamentDCD` takes its individuals in fours."""
_GLOBAL_RANDOM = threading.RLock()


def default_toolbox(method: str = "ga") -> base.Toolbox:
    """Return a new `deap.base.Toolbox` with the operators that a search uses, for you to change.

    Args:
        method: `"ga"`, `"random"`, `"anneal"` or `"grow_prune"`.

    Returns:
        A toolbox with `select(individuals, k)`, `survive(individuals, k)`, `mate(genome, other, rng)`, several
        `mutate_*(genome, rng)`, `complexity(genome)` and `variations()`. Register your own under those names, or
        under any other that begins with `mutate_`, and pass it as `search={"toolbox": ...}` or `evolve(toolbox=...)`.

    Example:
        >>> toolbox = default_toolbox()
        >>> toolbox.register("mutate_halve", lambda genome, rng: genome.with_weights(genome.weights / 2))
    """
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(map(repr, METHODS))}.")
    toolbox, (survive, variations) = base.Toolbox(), METHODS[method]
    toolbox.register("select", selection.select_parents if method == "ga" else _first)
    toolbox.register("survive", survive)
    toolbox.register("complexity", operators.size)
    toolbox.register("variations", tuple, variations)
    if method == "ga":
        toolbox.register("mate", operators.crossover)
    for mutation in operators.MUTATIONS if method != "random" else ():
        toolbox.register(_MUTATION + mutation.__name__, mutation)
    return toolbox


def _first(individuals: Sequence[Individual], k: int) -> list[Individual]:
    return [individuals[0]] * k


# For each method: who survives, and the kinds of offspring that it breeds for a table (`rows/variations.py`).
METHODS = {
    "ga": (
        selection.survive_nsga2,
        ("combine", "enlarge", "recombine", "inherit", "derive", "draw", "condense", "distil", "resize"),
    ),
    "random": (selection.survive_nsga2, ("draw_freely", "draw_small")),
    "anneal": (selection.survive_annealing, ("step",)),
    "grow_prune": (selection.survive_greedily, ("grow_or_prune",)),
}

_STOCK = (*operators.MUTATIONS, operators.crossover, operators.size, selection.select_parents, _first)
_STOCK += tuple(survive for survive, _ in METHODS.values())  # type: ignore[assignment]


class Tools:
    """A toolbox as the search calls it. What a user's functions draw is seeded, and what they return is checked."""

    def __init__(self, toolbox: base.Toolbox, space: Space) -> None:
        required = {
            name: getattr(default_toolbox(), name) for name in ("select", "survive", "complexity", "variations")
        }
        self._functions: dict[str, Callable[..., Any]] = required | vars(toolbox)
        if "mutate" in self._functions:
            raise InputError("The toolbox's `mutate` would never be called. Give it a name such as `mutate_mine`.")
        self.source, self.space, settings = toolbox, space, space.settings
        self.crossover_rate = settings.crossover_rate * (
            "mate" in self._functions and "crossover" not in settings.without
        )
        stock = {_MUTATION + mutation.__name__ for mutation in operators.MUTATIONS}
        mutations = (name for name in self._functions if name.startswith(_MUTATION))
        self.custom = sorted(name.removeprefix(_MUTATION) for name in mutations if name not in stock)
        """The user's own mutations, which no plan knows by name."""
        self.variations: tuple[str, ...] = tuple(self._call("variations"))
        self.ranks_by_size = _unwrapped(self._functions["complexity"]) is operators.size

    def select(self, population: list[Individual], context: Context) -> list[Individual]:
        """Return two parents."""
        if not self._is_ours("select"):
            population = [population[i % len(population)] for i in range(max(len(population), _DCD_GROUP))]
        return (self._chosen("select", population, 2, context) * 2)[:2]

    def survive(self, individuals: list[Individual], context: Context) -> list[Individual]:
        if len(individuals) < 2:
            return individuals
        count = min(self.space.settings.population, len(individuals))
        padding = -len(individuals) % _DCD_GROUP * (_unwrapped(self._functions["survive"]) is selTournamentDCD)
        chosen = self._chosen("survive", individuals + (individuals * 2)[:padding], count, context)[:count]
        kept = selection.distinct(chosen)
        if repeats := len(chosen) - len(kept):  # Or a selector that draws with replacement would empty the population.
            kept += selection.survive_nsga2([one for one in individuals if one not in kept], repeats)
        return kept

    def complexity(self, genome: Genome) -> float:
        value = self._call("complexity", genome, seed=0)
        if not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"The toolbox's `complexity` must return a finite number, and returned {value!r}.")
        return float(value)

    def choose(self, mutations: Sequence[str], rng: Generator) -> str | None:
        """Return the toolbox's name for one of the mutations that it has."""
        names = [name for mutation in mutations if (name := _MUTATION + mutation) in self._functions]
        return names[rng.integers(len(names))] if names else None

    def vary(self, name: str, context: Context, *folds: tuple[Genome, ...]) -> tuple[Genome, ...] | None:
        """Return each fold's genome changed alike, and within the limits, or None if the operator did not apply.

        Each is changed by its own weights, so that no fold leaks into another.
        """
        seed, changed = context.rng.integers(1 << 63), []
        for genomes in zip(*folds, strict=True):
            rng = np.random.default_rng(seed)
            given = genomes if self._is_ours(name) else tuple(genome.copy() for genome in genomes)
            genome = self._call(name, *given, rng, context=context, seed=seed)
            is_same = genome is given[0]
            if not self._is_ours(name):
                genome = self._checked(name, genome, genomes[0])
                is_same &= np.array_equal(genome.vector(), genomes[0].vector(), equal_nan=True)  # Or edited in place.
            if not self.space.has_room_for(genome):
                return None
            changed.append(genomes[0] if is_same else self.space.conformed(genome, rng))
        return None if tuple(changed) == folds[0] else tuple(changed)

    def _checked(self, name: str, genome: Any, parent: Genome) -> Genome:
        """The kernels check no bounds."""
        if not isinstance(genome, Genome):
            raise InputError(f"The toolbox's `{name}` must return one Genome, and returned a {type(genome).__name__}.")
        try:
            self.space.check(genome := replace(genome), parent)  # The copy has cached nothing.
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise InputError(f"The toolbox's `{name}` returned a genome that is not valid: {error}.") from error
        return genome

    def _chosen(self, name: str, individuals: list[Individual], k: int, context: Context) -> list[Individual]:
        if not self._is_ours(name):
            assignCrowdingDist(selection.distinct(individuals))
        chosen = self._call(name, list(individuals), k, context=context, seed=context.rng.integers(1 << 63))
        allowed = {id(one) for one in (*individuals, *context.elites)}
        if not (isinstance(chosen, list | tuple) and chosen and all(id(one) in allowed for one in chosen)):
            raise InputError(f"The toolbox's `{name}` must return a list of some of the individuals that it is given.")
        return list(chosen)

    def _call(self, name: str, *arguments: Any, context: Context | None = None, seed: Any = None) -> Any:
        with context.active() if context else nullcontext():
            if self._is_ours(name):
                return self._functions[name](*arguments)
            try:
                with nullcontext() if seed is None else _seeded(int(seed)):
                    return self._functions[name](*arguments)
            except Exception as error:  # It is the user's function.
                raise InputError(f"The toolbox's `{name}` raised {error!r}.") from error

    def _is_ours(self, name: str) -> bool:
        function = self._functions[name]
        is_plain = not isinstance(function, partial) or not (function.args or function.keywords)
        return is_plain and any(_unwrapped(function) is stock for stock in _STOCK)


def _unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    return _unwrapped(function.func) if isinstance(function, partial) else function


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """DEAP's own operators draw from the global generators. Seed those, and put them back as they were."""
    with _GLOBAL_RANDOM:
        python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002
