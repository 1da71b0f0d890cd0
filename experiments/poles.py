"""Balance two poles on one cart, with or without knowing the speeds.

The state is the cart's position and speed, then each pole's angle and angular speed. All of this is compiled by numba,
and so are the calls of the network.
"""

from itertools import product

import numpy as np
from numba import njit
from numpy.random import Generator

from neuroevo import Agent

CART, MASSES, HALF_LENGTHS, FRICTION, GRAVITY = 1.0, (0.1, 0.01), (0.5, 0.05), 2e-6, 9.8
FORCE, TICK, TRACK, FALLEN, FOREVER = 10.0, 0.01, 2.4, np.radians(36), 100_000
START = (0.0, 0.0, 0.07, 0.0, 0.0, 0.0)
RANGES = np.array([2.16, 1.35, np.radians(3.6), np.radians(8.6)])
STARTS = [(*(RANGES * shares), 0.0, 0.0) for shares in product([-0.9, -0.5, 0, 0.5, 0.9], repeat=4)]

State = tuple[float, ...]


@njit(cache=True)
def rates(state: State, force: float) -> State:
    """Return how fast each part of the state changes (Wieland's equations, 1991)."""
    mass = CART
    for pole in range(2):
        sin, cos, spin = np.sin(state[2 + 2 * pole]), np.cos(state[2 + 2 * pole]), state[3 + 2 * pole]
        drag = FRICTION * spin / (MASSES[pole] * HALF_LENGTHS[pole])
        force += MASSES[pole] * (HALF_LENGTHS[pole] * spin**2 * sin + 0.75 * cos * (drag - GRAVITY * sin))
        mass += MASSES[pole] * (1 - 0.75 * cos**2)
    push = force / mass
    return state[1], push, state[3], turn(state, 0, push), state[5], turn(state, 1, push)


@njit(cache=True)
def turn(state: State, pole: int, push: float) -> float:
    angle, drag = state[2 + 2 * pole], FRICTION * state[3 + 2 * pole] / (MASSES[pole] * HALF_LENGTHS[pole])
    return -0.75 * (push * np.cos(angle) - GRAVITY * np.sin(angle) + drag) / HALF_LENGTHS[pole]


@njit(cache=True)
def moved(s: State, r: State, t: float) -> State:
    return s[0] + t * r[0], s[1] + t * r[1], s[2] + t * r[2], s[3] + t * r[3], s[4] + t * r[4], s[5] + t * r[5]


@njit(cache=True)
def advance(state: State, force: float) -> State:
    """Take one Runge-Kutta step."""
    a = rates(state, force)
    b = rates(moved(state, a, TICK / 2), force)
    c = rates(moved(state, b, TICK / 2), force)
    d = rates(moved(state, c, TICK), force)
    return moved(moved(moved(moved(state, a, TICK / 6), b, TICK / 3), c, TICK / 3), d, TICK / 6)


@njit
def balance(network: Agent, s: State, actions: int, speeds: bool) -> tuple[int, float]:
    """Return how many actions the poles stay up for, and how much the last 100 of them wobbled."""
    network.reset()
    wobbles = np.zeros(100)
    for action in range(actions):
        if speeds:
            force = network((s[0] / 4.8, s[1] / 2, s[2] / 0.52, s[3] / 2, s[4] / 0.52, s[5] / 2))[0]
        else:
            force = network((s[0] / 4.8, s[2] / 0.52, s[4] / 0.52))[0]
        s = advance(advance(s, FORCE * force), FORCE * force)
        if abs(s[0]) > TRACK or max(abs(s[2]), abs(s[4])) > FALLEN:
            return action, wobbles.sum()
        wobbles[action % 100] = abs(s[0]) + abs(s[1]) + abs(s[2]) + abs(s[3])
    return actions, wobbles.sum()


def with_speeds(network: Agent, rng: Generator) -> float:
    return balance(network, START, FOREVER, True)[0]


def damping(network: Agent, rng: Generator) -> float:
    """Gruau's fitness. It rewards coming to rest, so that jiggling the cart is no substitute for knowing the speeds."""
    actions, wobble = balance(network, START, 1000, False)
    return 0.1 * actions / 1000 + (0.9 * 0.75 / wobble if actions >= 100 else 0)


def starts_mastered(network: Agent) -> int:
    return sum(balance(network, start, 1000, False)[0] == 1000 for start in STARTS)


def generalises(network: Agent) -> bool:
    return balance(network, START, FOREVER, False)[0] == FOREVER and starts_mastered(network) >= 200
