"""Scoring the agent of a run on fresh episodes, and filming one."""

import logging
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from neuroevo.config.experiment import Experiment
from neuroevo.errors import InputError
from neuroevo.evolution.episodes.jobs import REPLAY
from neuroevo.files import replacing
from neuroevo.parallel.workers import workers_for
from neuroevo.tasks.agent.assessment import Returns
from neuroevo.tasks.agent.model import Policy
from neuroevo.tasks.agent.task import prepare

log = logging.getLogger(__name__)

_MOST_FRAMES, _MOST_PIXELS, _MOST_FPS = 1000, 480, 25
_FPS_RANGE = 0.1, 1000
"""A simulator may state the rate of its steps. Beyond these, a GIF cannot time its frames, or all would be skipped."""


def replay(policy: object, experiment: Experiment, episodes: int, seed: int, gif: Path) -> Returns:
    """Play episodes that neither the search nor its report saw, and write the first of them to `gif`."""
    if not isinstance(policy, Policy):
        raise InputError("This run holds no agent. To use its model, run `neuroevo predict`.")
    task = prepare(experiment)
    with workers_for(task.problem, 1) as workers:
        returns = Returns.of(policy.networks[policy.row], workers, episodes, (REPLAY, seed))
    rng = np.random.default_rng([experiment.seed, REPLAY, seed, 0])
    if task.frames and write_gif(_guarded(task.frames, policy.network, rng), task.fps, gif):
        log.info("The first episode, which scored %.4g, is in %s.", returns.scores[0], gif)
    else:
        log.info("There is no film, as this task draws no pictures. A custom task names them under `frames`.")
    return returns


def _guarded(frames: Callable[..., Iterable[np.ndarray]], *arguments: object) -> Iterator[Image.Image]:
    try:
        yield from (_image(frame) for frame in frames(*arguments) if frame is not None)
    except Exception:  # noqa: BLE001 - It is the user's function.
        log.warning("Drawing the episode failed:\n%s", traceback.format_exc().rstrip())


def _image(frame: np.ndarray) -> Image.Image:
    """Take grey, RGB or RGBA, in bytes or, as Matplotlib does, in fractions of 1."""
    pixels = np.asarray(frame)
    if pixels.dtype.kind in "fb" and pixels.max() <= 1:
        pixels = np.round(pixels * 255.0)
    return Image.fromarray((pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).astype(np.uint8))


def write_gif(frames: Iterable[Image.Image], fps: float, path: Path) -> bool:
    """Write the start of a film, and return whether it had any frame."""
    fps = float(np.clip(fps, *_FPS_RANGE))
    every, images = int(np.ceil(fps / _MOST_FPS)), []
    for index, frame in zip(range(every * _MOST_FRAMES), frames, strict=False):
        if index % every == 0:
            image = frame.convert("RGB")
            image.thumbnail((_MOST_PIXELS, _MOST_PIXELS))
            images.append(image.quantize(64, Image.Quantize.FASTOCTREE))
    if images:
        with replacing(path) as file:
            images[0].save(file, "GIF", save_all=True, append_images=images[1:], duration=1000 * every / fps, loop=0)
    return bool(images)
