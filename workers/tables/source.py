"""Where datasets and results are kept, as a config or `--read` says it."""

import codecs
import csv
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fedwarren.jobs.spec.fields import MAX_COLUMNS, Cell, ColumnName, Model

_SQLITE = "sqlite:///"
_MARKS = {
    "\\t": "\t",
    "tab": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "point": ".",
    "dot": ".",
}


def _mark(value: Any) -> Any:
    return _MARKS.get(value.lower(), value) if isinstance(value, str) else value


def _separator(value: str) -> str:
    if len(value) != 1 or not value.isascii() or value in '"\r\n\0':
        raise ValueError("must be one ASCII character, `tab` or `space`")
    return value


def _encoding(value: str) -> str:
    try:
        "".encode(value)
    except LookupError:
        raise ValueError("is not a known encoding, such as utf-8, cp1252 or gb18030") from None
    return codecs.lookup(value).name


def _id_format(value: str) -> str:
    if value in ("text", "any_case"):
        return value
    if value.startswith("phone:"):
        from phonenumbers import SUPPORTED_REGIONS

        if (region := value.removeprefix("phone:").strip().upper()) in SUPPORTED_REGIONS:
            return f"phone:{region}"
    raise ValueError("must be `text`, `any_case`, or `phone:` and a region, such as phone:GB")


def _duplicates(value: str) -> str:
    if not re.fullmatch(r"first|last|latest:.*\S.*", value):
        raise ValueError("must be `first`, `last`, or `latest:` and a column, such as latest:date")
    return value


def _items(value: Any) -> Any:
    """`a,b` or `[a, b]` as a list. An item with a comma in it goes in double quotes."""
    if not isinstance(value, str):
        return value
    inside = value[1:-1] if value.startswith("[") and value.endswith("]") else value
    return next(csv.reader([inside.replace("\n", " ")], skipinitialspace=True))


def _pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    inside = value[1:-1] if value.startswith("{") and value.endswith("}") else value
    pairs = [item.rpartition(":" if ":" in item else "=") for item in _items(inside)]
    if not all(old for old, _, _ in pairs):
        raise ValueError("must be pairs such as old:new,other:newer")
    return {old: new for old, _, new in pairs}


class Place(Model):
    """A file or folder, or a database. A bare path may stand for the whole mapping."""

    path: Path | None = None
    url: Annotated[str | None, Field(repr=False)] = None

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | Path) else value

    @model_validator(mode="after")
    def _check_one_place(self) -> Self:
        if (self.path is None) != bool(self.url):
            raise ValueError("give either `path` or `url`")
        return self

    def resolved(self, folder: Path) -> Self:
        """A copy in which a relative path, or a relative SQLite file, is taken from `folder`."""
        if self.path is not None:
            return self.model_copy(update={"path": folder / self.path.expanduser()})
        if self.url and self.url.startswith(_SQLITE):
            file = folder / self.url.removeprefix(_SQLITE)
            return self.model_copy(update={"url": f"{_SQLITE}{file}"})
        return self


class Meaning(Model):
    """The keys that say what a dataset's cells and rows mean, whatever its format."""

    missing: Annotated[list[Cell], BeforeValidator(_items)] | None = None
    also_missing: Annotated[list[Cell], BeforeValidator(_items)] = Field(default=[])
    rename: Annotated[dict[ColumnName, ColumnName], BeforeValidator(_pairs)] = Field(default={})
    id_format: Annotated[str, AfterValidator(_id_format)] | None = None
    duplicates: Annotated[str, AfterValidator(_duplicates)] | None = None
    empty_ids: Literal["drop"] | None = None


class DatasetSource(Meaning, Place):
    """One dataset: a `path`, or a `url` and a `query`. What is left unset is detected."""

    query: str | None = None
    separator: Annotated[str, AfterValidator(_separator), BeforeValidator(_mark)] | None = None
    decimal: Annotated[Literal[".", ","], BeforeValidator(_mark)] | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    # Counted from 1, as a spreadsheet does.
    header_row: Annotated[int, Field(ge=1, le=10_000)] | None = None
    names: (
        Annotated[
            list[ColumnName], Field(min_length=1, max_length=MAX_COLUMNS), BeforeValidator(_items)
        ]
        | None
    ) = None
    sheet: str | None = None

    @model_validator(mode="after")
    def _check_query(self) -> Self:
        if bool(self.url) != bool(self.query):
            raise ValueError("`url` and `query` go together")
        return self


class ResultsTarget(Place):
    """Where a party's results go: a folder, as `path` and `format`, or a database, as `url`."""

    format: Literal["parquet", "csv"] = "parquet"
