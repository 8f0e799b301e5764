"""The one form in which an error leaves a party, or is stored: a code, a party and a column."""

from typing import Any

# Importing a topic adds its reasons to `Reason.by_code`.
from fedwarren.jobs.errors import (  # noqa: F401
    MAX_COLUMN_NAME,
    FedwarrenError,
    Reason,
    alignment,
    binning,
    data,
    knn,
    scorecard,
    service,
    transport,
    vertical_binning,
)
from fedwarren.jobs.errors.service import UNEXPECTED
from fedwarren.jobs.errors.transport import MALFORMED


def pack_error(error: FedwarrenError | None, raised_by: str) -> list[str]:
    if error is None:
        return []
    return [error.reason.code, error.party or raised_by, (error.column or "")[:MAX_COLUMN_NAME]]


def unpack_error(fields: list[Any], detail: str | None = None) -> FedwarrenError | None:
    if not fields:
        return None
    if list(map(type, fields)) != [str, str, str]:
        raise FedwarrenError(MALFORMED)
    code, party, column = (word[:MAX_COLUMN_NAME] for word in fields)
    reason = Reason.by_code.get(code, UNEXPECTED)
    return FedwarrenError(reason, detail, party=party, column=column or None)
