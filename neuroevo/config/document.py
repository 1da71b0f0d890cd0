"""Reading YAML."""

import re
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from neuroevo.config.validation import Key
from neuroevo.config.values import Spelled
from neuroevo.errors import InputError

_MAX_VALUES = 10_000
MAX_DEPTH = 16


class Document:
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
        except YAMLError, ValueError, OverflowError, AssertionError:  # as for a bad escape or `%YAML` version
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
        if depth > MAX_DEPTH:
            raise self._error(line, f"values are nested more than {MAX_DEPTH} deep.")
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
