"""What a user brings to a search: a toolbox, and networks to begin with."""

from pathlib import Path
from typing import Any

from neuroevo.config.script import Script
from neuroevo.config.sections import Search
from neuroevo.errors import InputError
from neuroevo.evolution.toolbox import Toolbox, default_toolbox


def toolbox_of(settings: Search) -> Toolbox:
    if (toolbox := settings.toolbox) is None:
        return default_toolbox(settings.method)
    if settings.method != "ga":
        raise InputError(
            "Give `search.toolbox` or `search.method`, not both. `default_toolbox(method)` starts from one."
        )
    if isinstance(toolbox, Path):
        script = Script.at(toolbox)
        try:
            toolbox = script()
        except Exception as error:  # It is the user's code.
            raise InputError(f"{script.file}: `{script.name}()` raised {error!r}.") from error
    if not isinstance(toolbox, Toolbox):
        raise InputError(
            f"`search.toolbox` gave a {type(toolbox).__name__}, not a deap.base.Toolbox. "
            "Start from `neuroevo.default_toolbox()`, and return it."
        )
    return toolbox


def initial_model(settings: Search, kind: type, name: str) -> Any:
    """Return the model that `search.initial` names, which must be of this kind. `name` is that in words."""
    from neuroevo.tasks.model_file import load

    model = load(settings.initial) if isinstance(settings.initial, Path) else settings.initial
    model = getattr(model, "model_", model)
    if not isinstance(model := getattr(model, "core", model), kind):
        raise InputError(f"`search.initial` must be a run folder or a model of {name}.")
    return model
