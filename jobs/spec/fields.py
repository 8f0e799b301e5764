"""The limits, and the types of field, that job and config files share."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
)

from fedwarren.jobs.errors import MAX_COLUMN_NAME

VERSION = 1  # of job and config files
MAX_PARTIES = 16
MAX_COLUMNS = 10_000
MAX_SHARDS = 64
FLOOR = 10  # people, unless a policy raises it
MAX_TIMEOUT = 7 * 86_400
# Members, datasets and job ids become folders and queues, so their names hold no dot or slash.
NAME = re.compile(r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")
NAME_RULE = "up to 64 letters, digits, `-` and `_`, starting with a letter or digit"


def column_key(name: str) -> str:
    """The form in which column names are matched."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def column_keys(names: Iterable[str]) -> set[str]:
    return set(map(column_key, names))


def other_than(columns: Iterable[str], name: str) -> list[str]:
    return [column for column in columns if column_key(column) != column_key(name)]


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def distinct(values: list[Any]) -> list[Any]:
    # Columns match in any letter case, and on some systems so do the folders of parties.
    if len({str(value).casefold() for value in values}) < len(values):
        raise ValueError("lists the same thing twice")
    return values


Version = Annotated[Literal["1"], BeforeValidator(str)]
Name = Annotated[str, StringConstraints(pattern=NAME.pattern)]
ColumnName = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_COLUMN_NAME)
]
Columns = Annotated[list[ColumnName], Field(max_length=MAX_COLUMNS), AfterValidator(distinct)]
IdColumns = Annotated[Columns, Field(min_length=1), BeforeValidator(as_list)]
# A value as it would stand in a table's cell. Its column decides whether it is a number.
Cell = Annotated[str, BeforeValidator(_as_text)]
Share = Annotated[float, Field(ge=0, le=1)]
Finite = Annotated[float, Field(allow_inf_nan=False)]


class Model(BaseModel):
    """The base of everything that users write in a file."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )
