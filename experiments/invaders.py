"""Invaders: a cannon moves and fires at a marching block of aliens, which drop bombs.

The field is 1 by 1. The network sees where the lowest alien and the nearest bomb are, which way the block marches and
whether the cannon is loaded. Its first output steers, and its second fires when positive.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from neuroevo import Agent

COLUMNS, ROWS, SPACING, REACH = 6, 3, 0.09, 0.03
CANNON_SPEED, SHOT_SPEED, BOMB_SPEED, BOMB_CHANCE = 0.02, 0.05, 0.02, 0.06


@dataclass
class Game:
    """A place is a complex number: across, plus up times i."""

    aliens: list[complex]
    bombs: list[complex]
    march: float
    cannon: float = 0.5
    shot: complex | None = None

    def senses(self) -> list[float]:
        alien = min(self.aliens, key=lambda alien: (alien.imag, abs(alien.real - self.cannon))) - self.cannon
        bomb = min((bomb - self.cannon for bomb in self.bombs), key=abs, default=1j)
        danger = np.sign(bomb.real) * max(0, 1 - abs(bomb) / 0.3)
        return [5 * alien.real, np.sign(self.march) * alien.imag, danger, 2 * self.cannon - 1, self.shot is None]

    def step(self, steer: float, fire: float, rng: Generator) -> None:
        self.cannon = min(max(self.cannon + CANNON_SPEED * steer, 0), 1)
        turns = any(not 0 < alien.real + self.march < 1 for alien in self.aliens)
        self.march *= -1 if turns else 1
        self.aliens = [alien + self.march - 0.08j * turns for alien in self.aliens]
        self.bombs = [bomb - BOMB_SPEED * 1j for bomb in self.bombs if bomb.imag > 0]
        if rng.random() < BOMB_CHANCE:
            self.bombs.append(self.aliens[rng.integers(len(self.aliens))])
        if self.shot is None:
            self.shot = complex(self.cannon) if fire > 0 else None
        elif hit := [alien for alien in self.aliens if abs(alien - self.shot) < REACH]:
            self.aliens.remove(hit[0])
            self.shot = None
        else:
            self.shot = self.shot + SHOT_SPEED * 1j if self.shot.imag < 1 else None

    def is_over(self) -> bool:
        bombed = any(abs(bomb - self.cannon) < REACH for bomb in self.bombs)
        return bombed or not self.aliens or min(alien.imag for alien in self.aliens) < 0.05


def episode(network: Agent, rng: Generator) -> Iterator[Game]:
    corner = complex(rng.uniform(0.05, 0.45), 0.7)
    aliens = [corner + SPACING * complex(column, row) for column in range(COLUMNS) for row in range(ROWS)]
    game = Game(aliens, bombs=[], march=0.006 * rng.choice([-1, 1]))
    while not game.is_over():
        game.step(*network(game.senses()), rng)
        yield game


def play(network: Agent, rng: Generator) -> int:
    """The fitness: how many of the 18 aliens were shot."""
    *_, game = episode(network, rng)
    return COLUMNS * ROWS - len(game.aliens)


def frames(network: Agent, rng: Generator) -> Iterator[np.ndarray]:
    for game in episode(network, rng):
        draw = ImageDraw.Draw(image := Image.new("RGB", (320, 320), "#101020"))
        things = [(game.aliens, 9, "#009E73"), (game.bombs, 3, "#D55E00"), ([game.cannon], 9, "#56B4E9")]
        for places, radius, colour in [*things, ([game.shot] if game.shot else [], 2, "white")]:
            for place in places:
                x, y = 10 + 300 * place.real, 310 - 300 * place.imag
                draw.ellipse((x - radius, y - radius, x + radius, y + radius), colour)
        yield np.asarray(image)
