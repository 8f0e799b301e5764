"""YAML without its guesses at types, and with limits on what a small file can grow into."""

from collections.abc import Iterator
from typing import Any

import yaml

MAX_DEPTH = 20
MAX_VALUES = 500_000

_NULLS = ("", "~", "null", "Null", "NULL")


def parse_yaml(data: bytes) -> Any:
    """Dicts, lists and text, and None for a key with no value. Raises ValueError."""
    events = yaml.parse(data, yaml.CBaseLoader)
    try:
        return _Builder(events).document()
    except yaml.reader.ReaderError:
        raise ValueError("it is not UTF-8 or UTF-16 text. Save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(
            f"line {line} is not valid YAML ({error.problem}). Indent with spaces, not tabs, "
            "and put text with special characters in single quotes"
        ) from None


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._values = 0
        # Each anchor's value, and how many values an alias of it stands for.
        self._anchors: dict[str, tuple[Any, int]] = {}

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, 0)
                if found and value:
                    raise _error(event, "a second document starts. Keep one to a file")
                found = found or value
        return found

    def _value(self, event: Any, depth: int) -> Any:
        before = self._values
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _error(event, "a `*` refers to no anchor. Put the text in quotes")
            value, size = self._anchors[event.anchor]
            self._count(event, size)
            return value
        self._count(event, 1)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise _error(event, "a `!` starts a tag. Remove it, or put the text in quotes")
        if depth > MAX_DEPTH:
            raise _error(event, f"values are nested over {MAX_DEPTH} deep")
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._children()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key_event in self._children():
            key = self._value(key_event, depth)
            event = next(self._events)
            value = self._value(event, depth)
            if not isinstance(key, str):
                raise _error(key_event, "a key is not plain text")
            if key in fields:
                raise _error(key_event, f"the key `{key}` is given twice. Keep one")
            if key == "<<":
                for base in value if isinstance(value, list) else [value]:
                    if not isinstance(base, dict):
                        raise _error(event, "`<<` needs a mapping")
                    inherited = base | inherited
            else:
                # Only here is `null` no value: in a list it is a word, as in `missing: [null]`.
                is_plain = isinstance(event, yaml.ScalarEvent) and event.implicit[0]
                fields[key] = None if is_plain and value in _NULLS else value
        return inherited | fields

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count(self, event: Any, values: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            raise _error(event, f"it passes the limit of {MAX_VALUES:,} values, aliases included")


def _error(event: Any, problem: str) -> ValueError:
    return ValueError(f"on line {event.start_mark.line + 1}, {problem}")
