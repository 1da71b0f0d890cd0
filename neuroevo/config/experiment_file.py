"""Read an experiment from YAML and `--set` arguments, and write it back."""

import io
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from operator import eq
from pathlib import Path
from typing import Any

from pydantic import create_model
from ruamel.yaml import YAML

from neuroevo.config.document import MAX_DEPTH, Document
from neuroevo.config.experiment import Experiment
from neuroevo.config.validation import Key, validated
from neuroevo.config.values import Settings, TaskSettings
from neuroevo.config.variants import Change, variants_of
from neuroevo.data.decoding import decode
from neuroevo.errors import InputError, did_you_mean

_MAX_BYTES = 500_000


@dataclass(frozen=True)
class _Origin:
    """Where a setting was given: in words for a message, and as the folder that its paths start from."""

    where: str
    folder: Path = Path()


_Origins = dict[Key, _Origin]


def read_experiment(path: str | os.PathLike[str], overrides: Sequence[str] = ()) -> Experiment:
    """Read a YAML file and apply `KEY=VALUE` overrides. Any mistake raises an `InputError` that says where it is.

    Paths in the file start from its folder, and paths in overrides from the working folder. The result's are absolute.
    """
    path = Path(path)
    document = Document(_read_text(path), str(path))
    if (data := document.read()) is None:
        raise InputError(f"{path}: the file is empty. It needs at least 'task: {{data: FILE, target: COLUMN}}'.")
    origins = {key: _Origin(document.where(line), path.parent) for key, line in document.lines.items()}
    return _assemble(data, origins | {(): _Origin(str(path), path.parent)}, overrides)


def build_experiment(data: dict[str, Any], overrides: Sequence[str] = ()) -> Experiment:
    """Like `read_experiment`, from Python values. All paths start from the working folder."""
    return _assemble(data, {(): _Origin("experiment")}, overrides)


def prediction_options(settings: type[TaskSettings], overrides: Sequence[str]) -> dict[str, Any]:
    """Return the values of `task.KEY=VALUE` overrides, each checked as it would be in an experiment."""
    names = {override.partition("=")[0].strip().removeprefix("task.") for override in overrides}
    if not names <= set(allowed := settings.for_predicting):
        takes = f"{', '.join(f'task.{name}' for name in allowed)} alone" if allowed else "nothing"
        raise InputError(f"To predict with this model, --set takes {takes}.")
    fields: Any = {name: (field.annotation, field) for name, field in settings.model_fields.items() if name in names}
    section = create_model("Options", __base__=Settings, task=create_model("Task", __base__=Settings, **fields))
    data, origins = _overridden({"task": {}}, {(): _Origin("--set")}, overrides)
    options = validated(section, data, lambda key: _origin_of(key, origins).where)
    return _with_absolute_paths(options, (), origins).model_dump()["task"]


def combinations(experiment: Experiment) -> dict[tuple[str, int], Experiment]:
    """Return the single run of each variant and seed, seed by seed."""
    where = partial(_where, origins={(): _Origin("experiment")})
    variants = {name: _variant(experiment, changes, where) for name, changes in variants_of(experiment, where).items()}
    seeds = experiment.seeds or (experiment.seed,)
    return {(name, seed): run.model_copy(update={"seed": seed}) for seed in seeds for name, run in variants.items()}


def dump_experiment(experiment: Experiment, folder: Path) -> str:
    """Return YAML with every default filled in, which reads back as `experiment` from a file in `folder`."""
    yaml = YAML(pure=True)
    yaml.width = _MAX_BYTES
    yaml.Representer = type("Representer", (yaml.Representer,), {})  # representers are registered on the class
    add = yaml.Representer.add_representer
    plain = re.compile(r"[\w./ -]+").fullmatch  # left to itself, ruamel writes "?a" in a list without quotes
    add(type(None), lambda out, _: out.represent_scalar("tag:yaml.org,2002:null", "null"))
    add(tuple, lambda out, items: out.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True))
    add(str, lambda out, text: out.represent_scalar("tag:yaml.org,2002:str", text, None if plain(text) else '"'))
    add(type(Path()), lambda out, path: out.represent_data(_relative(path, folder)))
    yaml.representer.ignore_aliases = lambda _: True
    settings = experiment.model_dump()
    settings["task"] = {"kind": experiment.task.kind} | settings["task"]
    yaml.dump({name: settings[name] for name in ("task", "budget", "search")} | settings, text := io.StringIO())
    return text.getvalue()


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(_MAX_BYTES + 1)
    except OSError as error:
        beside = [other.name for other in path.parent.glob("*.y*ml")] if isinstance(error, FileNotFoundError) else []
        hint = did_you_mean(path.name, beside) if beside else ""
        raise InputError(f"{path}: cannot read the experiment file: {error.strerror}. {hint}".rstrip()) from None
    if len(raw) > _MAX_BYTES:
        raise InputError(f"{path}: over {_MAX_BYTES // 1000} kB is too large for an experiment file. Is it the data?")
    if (text := decode(raw)) is None or "\0" in text:
        raise InputError(f"{path}: this is not a text file. An experiment is YAML, best saved as UTF-8.")
    return text


def _overridden(data: Any, origins: _Origins, overrides: Sequence[str]) -> tuple[Any, _Origins]:
    for override in overrides if isinstance(data, dict) else ():
        origin = _Origin(f"--set {override if override.isprintable() else repr(override)}")
        key, value = _parse_override(override, origin.where)
        data, replaced = _with_value(data, key, value)
        origins = {old: place for old, place in origins.items() if old[: len(replaced)] != replaced}
        origins[replaced] = origin
    return data, origins


def _assemble(data: Any, origins: _Origins, overrides: Sequence[str]) -> Experiment:
    data, origins = _overridden(data, origins, overrides)
    experiment = validated(Experiment, data, lambda key: _origin_of(key, origins).where)
    return _with_absolute_paths(_with_checked_variants(experiment, origins), (), origins)


def _with_checked_variants(experiment: Experiment, origins: _Origins) -> Experiment:
    """Refuse a variant that is no valid experiment, and make absolute the paths that variants give."""
    where, (compare, grid) = partial(_where, origins=origins), deepcopy((experiment.compare, experiment.grid))
    for changes in variants_of(experiment, where).values():
        variant = _variant(experiment, changes, where)
        for change in changes:
            path: Any = variant
            for name in change.key:
                path = getattr(path, name, None)
            if isinstance(path, Path):
                path = _from_origin(path, _origin_of_change(change, origins))
                if change.variant is None:
                    grid[change.name] = tuple(path if value == change.value else value for value in grid[change.name])
                else:
                    compare[change.variant][change.name] = path
    return experiment.model_copy(update={"compare": compare, "grid": grid})


def _variant(experiment: Experiment, changes: Sequence[Change], where: Callable[[Change], str]) -> Experiment:
    def where_changed(key: Key) -> str:
        """Name the change that is nearest to the key at fault."""
        return where(max(changes, key=lambda change: sum(map(eq, change.key, key, strict=False))))

    shared = ("task", "task.kind", *(f"task.{key}" for key in experiment.task.decide_the_test))
    data: dict[str, Any] = dict(experiment) | {"seeds": (), "compare": {}, "grid": {}}
    for change in changes:
        if change.name in shared or (change.key[0] in data and change.key[0] not in ("search", "budget", "task")):
            mend = "List them under `seeds`" if change.name == "seed" else f"Set it outside `{change.section[0]}`"
            raise InputError(f"{where(change)}: {change.name!r} must be the same for all variants. {mend}.")
        data = _with_value(data, change.key, change.value)[0]
    return validated(Experiment, data, where_changed)


def _where(change: Change, origins: _Origins) -> str:
    within = "in `grid`" if change.variant is None else f"variant {change.variant!r}"
    return f"{_origin_of_change(change, origins).where}, {within}"


def _origin_of_change(change: Change, origins: _Origins) -> _Origin:
    """A key may be written nested or dotted."""
    nested, dotted = (*change.section, *change.key), (*change.section, change.name)
    return origins.get(nested) or origins.get(dotted) or _origin_of(nested, origins)


def _parse_override(override: str, where: str) -> tuple[Key, Any]:
    name, equals, text = (part.strip() for part in override.partition("="))
    key = tuple(name.split("."))
    if not equals or not all(key) or len(key) > MAX_DEPTH:
        raise InputError(f"{where}: expected KEY=VALUE, such as budget.time=2h.")
    try:
        return key, Document(text, where, numbered=False).read()
    except InputError:
        if text.startswith(("[", "{", "'", '"')):
            raise
        return key, text  # such as a lone comma, whose quotes the shell has eaten


def _with_value(section: Any, key: Key, value: Any) -> tuple[Any, Key]:
    """Return a copy of `section` with `value` at `key`, and the key below which nothing of the original is left."""
    if not key:
        return value, ()
    is_section = isinstance(section, Mapping | Settings)
    entries = dict(section) if is_section else {}
    entries[key[0]], replaced = _with_value(entries.get(key[0]), key[1:], value)
    return entries, (key[0], *replaced) if is_section else ()


def _origin_of(key: Key, origins: _Origins) -> _Origin:
    return origins.get(key) or _origin_of(key[:-1], origins)


def _with_absolute_paths[Section: Settings](section: Section, key: Key, origins: _Origins) -> Section:
    changes: dict[str, Any] = {}
    for name, value in section:
        if isinstance(value, Settings):
            changes[name] = _with_absolute_paths(value, (*key, name), origins)
        elif isinstance(value, Path):
            changes[name] = _from_origin(value, _origin_of((*key, name), origins))
    return section.model_copy(update=changes)


def _from_origin(path: Path, origin: _Origin) -> Path:
    with suppress(RuntimeError):  # `~name` need not be a user's home
        path = path.expanduser()
    return _absolute(origin.folder / path)


def _absolute(path: Path) -> Path:
    # The file itself may be a link into a cache, where it has neither its name nor its suffix.
    return Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))


def _relative(path: Path, folder: Path) -> str:
    try:
        name = Path(os.path.relpath(_absolute(path), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return path.as_posix()
    return f"./{name}" if re.match(r"~|\.?\d", name) else name  # neither a home folder nor a share
