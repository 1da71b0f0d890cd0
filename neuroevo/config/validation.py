"""Turning a mistake in the settings into one sentence."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from neuroevo.config.experiment import SETTINGS_OF, Experiment, kind_of
from neuroevo.config.values import Settings, shown
from neuroevo.errors import InputError, did_you_mean

Key = tuple[str, ...]


def validated[Section: Settings](
    model_class: type[Section], data: dict[str, Any], where: str | Callable[[Key], str]
) -> Section:
    """Build settings from Python values, or raise an `InputError` about the first mistake.

    `where` opens the message: it names the source of the values, or gives that name for the key at fault.
    """
    try:
        return model_class.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is what needs mending.
        mistake = min(error.errors(), key=lambda mistake: mistake["type"] == "missing")
    key = tuple(map(str, mistake["loc"]))
    known = dict(_described_keys(model_class))
    if model_class is Experiment and key:
        known |= _described_keys(SETTINGS_OF.get(str(kind_of(data.get("task"))), Settings), ("task",))
    raise InputError(f"{where if isinstance(where, str) else where(key)}: {_explain(known, key, mistake)}")


def _explain(known: dict[Key, str | None], key: Key, mistake: Mapping[str, Any]) -> str:
    name = repr(".".join(key)) if key else "the settings"
    match mistake["type"]:
        case "missing":
            return f"{name} is missing. {known[key]}"
        case "extra_forbidden" | "invalid_key":
            beside = [other[-1] for other in known if other[:-1] == key[:-1]]
            misplaced = [".".join(other) for other in known if key[-1] in (other[-1], ".".join(other))]
            if misplaced:
                section, _, last = misplaced[0].rpartition(".")
                place = f"under {section!r}" if section else "at the top level"
                return f"unknown key {name}. Did you mean {last!r} {place}?"
            if key[:-1] == ("task",) and (
                kinds := [kind for kind, of in SETTINGS_OF.items() if key[-1] in of.model_fields]
            ):
                return f"{name} is not a setting of this kind of task. It belongs to `kind: {kinds[0]}`."
            if len(alike := [other for other in beside if other[:3] == key[-1][:3]]) == 1:  # as in 'popsize'
                return f"unknown key {name}. Did you mean {alike[0]!r}?"
            return f"unknown key {name}. {did_you_mean(key[-1], beside)}"
        case "model_type":
            inside = ", ".join([repr(other[-1]) for other in known if other[:-1] == key][:3])
            return f"{name} must hold keys with values ({inside}, ...), not {shown(mistake['input'])}."
    return f"{name} {mistake['msg'].removeprefix('Value error, ')}" + "." * (mistake["msg"][-1] not in ".?")


def _described_keys(model_class: type[Settings], section: Key = ()) -> Iterator[tuple[Key, str | None]]:
    for name, field in model_class.model_fields.items():
        yield (*section, name), field.description
        if type(field.annotation) is type(Settings):
            yield from _described_keys(field.annotation, (*section, name))
