"""Rally: a car with five range sensors drives as far round a track as it can without touching the edge.

Every episode draws a new track from `rng`. The reported score and the replay use episodes that the search never
played, so the driver is tested on tracks that it never saw. numba compiles the drive, and the calls of the network.
"""

from collections.abc import Iterator

import numpy as np
from numba import njit
from numpy.random import Generator
from PIL import Image, ImageDraw

from neuroevo import Agent

HALF_WIDTH, STEPS, RANGE = 0.11, 400, 0.6
SENSORS = (-1.2, -0.5, 0.0, 0.5, 1.2)
GRIP, TIGHTEST_TURN, ENGINE, TOP_SPEED = 0.004, 12.0, 0.002, 0.05


def new_track(rng: Generator) -> np.ndarray:
    """A track is a ring whose radius rises and falls in waves. Return their heights and phases."""
    return np.array([rng.uniform(0.2, 1, 4) * [0.16, 0.14, 0.08, 0.05], rng.uniform(0, 2 * np.pi, 4)])


@njit(cache=True)
def radius(track: np.ndarray, angle: float) -> float:
    return 1 + sum([track[0, wave] * np.cos((wave + 2) * angle + track[1, wave]) for wave in range(4)])


@njit(cache=True)
def is_on(track: np.ndarray, place: complex) -> bool:
    return abs(abs(place) - radius(track, np.angle(place))) < HALF_WIDTH


@njit(cache=True)
def clearance(track: np.ndarray, place: complex, heading: float) -> float:
    distance = 0.0
    while distance < RANGE and is_on(track, place + distance * np.exp(1j * heading)):
        distance += 0.015 + 0.1 * distance
    return distance / RANGE


@njit
def drive(network: Agent, track: np.ndarray) -> np.ndarray:
    """Return the places that the car passes, as complex numbers. The faster it goes, the wider it has to turn."""
    path, speed = [radius(track, 0.0) + 0j], 0.0
    heading = np.angle(radius(track, 0.01) * np.exp(0.01j) - path[0])
    while len(path) <= STEPS and is_on(track, path[-1]):
        ranges = [clearance(track, path[-1], heading + sensor) for sensor in SENSORS]
        steer, throttle = network(np.append(np.array(ranges), speed / TOP_SPEED))
        speed = min(max(speed + ENGINE * throttle, 0.005), TOP_SPEED)
        heading += steer * min(TIGHTEST_TURN * speed, GRIP / speed)
        path.append(path[-1] + speed * np.exp(1j * heading))
    return np.array(path)


def laps(network: Agent, rng: Generator) -> float:
    """The fitness: the laps driven before the time is up or the car leaves the track."""
    return np.unwrap(np.angle(drive(network, new_track(rng))))[-1] / (2 * np.pi)


def frames(network: Agent, rng: Generator) -> Iterator[np.ndarray]:
    def pixels(places: np.ndarray) -> list[tuple[float, float]]:
        return [(200 + 125 * place.real, 200 - 125 * place.imag) for place in places]

    track, angles = new_track(rng), np.linspace(0, 2 * np.pi, 200)
    ground = Image.new("RGB", (400, 400), "#DDE8D0")
    for side, colour in ((HALF_WIDTH, "#777777"), (-HALF_WIDTH, "#DDE8D0")):
        edge = np.array([radius(track, angle) + side for angle in angles]) * np.exp(1j * angles)
        ImageDraw.Draw(ground).polygon(pixels(edge), colour)
    path = pixels(drive(network, track))
    for step, (x, y) in enumerate(path):
        draw = ImageDraw.Draw(image := ground.copy())
        draw.line(path[max(step - 30, 0) : step + 1], "white", 2)
        draw.ellipse((x - 5, y - 5, x + 5, y + 5), "#D55E00")
        yield np.asarray(image)
