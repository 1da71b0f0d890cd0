"""Read an experiment from YAML and `--set` arguments, and write it back."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import create_model
from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from neuroevo.config.experiment import Experiment
from neuroevo.config.validation import Key, Section, validated
from neuroevo.config.values import Settings, Spelled, TaskSettings
from neuroevo.data.decoding import decode
from neuroevo.errors import InputError, did_you_mean

_MAX_BYTES = 500_000
_MAX_VALUES = 10_000
_MAX_DEPTH = 16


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
    document = _Document(_read_text(path), str(path))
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
    variants = {name: _variant(experiment, name, {(): _Origin("experiment")}) for name in experiment.compare or ["run"]}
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
    for name in experiment.compare:
        _variant(experiment, name, origins)
    return _with_absolute_paths(experiment, (), origins)


def _variant(experiment: Experiment, name: str, origins: _Origins) -> Experiment:
    def where(key: Key) -> str:
        dotted = ("compare", name, ".".join(key))
        return f"{(origins.get(dotted) or _origin_of(('compare', name, *key), origins)).where}, variant {name!r}"

    shared = ("task", "task.kind", *(f"task.{key}" for key in experiment.task.decide_the_test))
    data: dict[str, Any] = dict(experiment) | {"seeds": (), "compare": {}}
    for dotted, value in experiment.compare.get(name, {}).items():
        key = tuple(dotted.split("."))
        if dotted in shared or (key[0] in data and key[0] not in ("search", "budget", "task")):
            raise InputError(f"{where(key)}: {dotted!r} must be the same for all variants. Set it outside `compare`.")
        data = _with_value(data, key, value)[0]
    return validated(Experiment, data, where)


def _parse_override(override: str, where: str) -> tuple[Key, Any]:
    name, equals, text = (part.strip() for part in override.partition("="))
    key = tuple(name.split("."))
    if not equals or not all(key) or len(key) > _MAX_DEPTH:
        raise InputError(f"{where}: expected KEY=VALUE, such as budget.time=2h.")
    try:
        return key, _Document(text, where, numbered=False).read()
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


def _with_absolute_paths(section: Section, key: Key, origins: _Origins) -> Section:
    changes: dict[str, Any] = {}
    for name, value in section:
        if isinstance(value, Settings):
            changes[name] = _with_absolute_paths(value, (*key, name), origins)
        elif isinstance(value, Path):
            with suppress(RuntimeError):  # `~name` need not be a user's home
                value = value.expanduser()
            changes[name] = _absolute(_origin_of((*key, name), origins).folder / value)
    return section.model_copy(update=changes)


def _absolute(path: Path) -> Path:
    # The file itself may be a link into a cache, where it has neither its name nor its suffix.
    return Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))


def _relative(path: Path, folder: Path) -> str:
    try:
        name = Path(os.path.relpath(_absolute(path), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return path.as_posix()
    return f"./{name}" if re.match(r"~|\.?\d", name) else name  # neither a home folder nor a share


class _Document:
    """A YAML text, read within limits and with a note of the line that each key is on."""

    def __init__(self, text: str, source: str, numbered: bool = True) -> None:
        self.lines: dict[Key, int] = {}
        self._text, self._source, self._numbered = text, source, numbered
        self._yaml = YAML(typ="safe", pure=True)
        self._yaml.composer.warn_double_anchors = False
        self._values = 0

    def where(self, line: int) -> str:
        """Name the line with this index."""
        return f"{self._source}, line {line + 1}" if self._numbered else self._source

    def read(self) -> Any:
        """Return the content as dicts, lists, text, `Spelled` values and None."""
        try:
            self._check_size()
            root = self._yaml.compose(self._text)
        except InputError:
            raise
        except MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except ReaderError as error:
            line = self._text.count("\n", 0, error.position)
            raise self._error(line, f"the character {chr(error.character)!r} is not allowed in YAML.") from None
        except (YAMLError, ValueError, OverflowError, AssertionError):  # as for a bad escape or `%YAML` version
            raise InputError(f"{self._source}: this is not valid YAML.") from None
        return None if root is None else self._value(root, (), 0)

    def _check_size(self) -> None:
        """Refuse what is too large or too deep as soon as the parser gets there, before anything is built."""
        depth = count = 0
        for event in YAML(typ="safe", pure=True).parse(self._text):
            depth += isinstance(event, events.CollectionStartEvent) - isinstance(event, events.CollectionEndEvent)
            count += isinstance(event, events.NodeEvent)
            self._check_limits(event.start_mark.line, depth, count)

    def _check_limits(self, line: int, depth: int, count: int) -> None:
        if depth > _MAX_DEPTH:
            raise self._error(line, f"values are nested more than {_MAX_DEPTH} deep.")
        if count > _MAX_VALUES:
            raise self._error(line, f"there are more than {_MAX_VALUES:,} values, counting those that aliases repeat.")

    def _value(self, node: nodes.Node, key: Key, depth: int) -> Any:
        self._values += 1
        self._check_limits(node.start_mark.line, depth, self._values)  # again, because aliases unfold only here
        match node, str(node.tag).removeprefix("tag:yaml.org,2002:"):
            case nodes.MappingNode(), "map":
                return self._mapping(node, key, depth)
            case nodes.SequenceNode(), "seq":
                return [self._value(item, key, depth + 1) for item in node.value]
            case nodes.ScalarNode(), "str" | "timestamp" | "value" | "merge":
                return str(node.value)
            case nodes.ScalarNode(), "null":
                return None
            case nodes.ScalarNode(), "int" | "float" | "bool":
                if len(node.value) < 100:
                    with suppress(ValueError, LookupError):
                        return Spelled(self._yaml.constructor.construct_object(node), node.value)
                return str(node.value)
        raise self._error(node.start_mark.line, "YAML tags are not supported. Put text that starts with ! in quotes.")

    def _mapping(self, node: nodes.Node, section: Key, depth: int) -> dict[Any, Any]:
        entries: dict[Any, Any] = {}
        lines: dict[Any, int] = {}
        for name_node, value_node in node.value:
            line = name_node.start_mark.line
            if not isinstance(name_node, nodes.ScalarNode):
                raise self._error(line, "a key must be a name, not a list or a mapping.")
            name = self._value(name_node, section, depth + 1)
            name = name.value if isinstance(name, Spelled) else name
            key = (*section, str(name))
            if name in entries:
                raise self._error(line, f"{'.'.join(key)!r} is already set on line {lines[name] + 1}. Keep one.")
            lines[name] = self.lines[key] = line
            entries[name] = self._value(value_node, key, depth + 1)
        return entries

    def _syntax_error(self, error: MarkedYAMLError) -> InputError:
        line = (error.problem_mark or error.context_mark).line
        context = error.context or ""
        if error.context_mark and re.search("flow (sequence|mapping)|quoted scalar|simple key", context):
            line = error.context_mark.line  # where the bracket or quote was opened, not where its end was missed
        text = "".join(self._text.splitlines()[line : line + 1])
        if "\t" in text:
            return self._error(line, "YAML does not allow a tab here. Use spaces.")
        if "double-quoted" in context and "\\" in text:
            advice = "Put text with backslashes in single quotes."
        else:
            advice = "Check the indentation, colons, brackets and quotes."
        problem = " ".join(f"{context}, {error.problem}".removeprefix(", ").split())
        return self._error(line, f"this is not valid YAML ({problem}). {advice}")

    def _error(self, line: int, what: str) -> InputError:
        return InputError(f"{self.where(line)}: {what}")
