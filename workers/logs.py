"""A worker's log: a JSON object a line, or plain lines for a person at a terminal."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Any, Literal

from fedwarren.jobs.terminal import printable

LogFormat = Literal["auto", "json", "text"]

_log = logging.getLogger("fedwarren")
# Where nobody has set logging up, as under `run`, events are not for the terminal.
_log.addHandler(logging.NullHandler())


def note(event: str, message: str, level: int = logging.INFO, /, **fields: Any) -> None:
    """Log an event. Its name is for programs, and its message for people."""
    _log.log(level, message, extra={"fields": {"event": event, **fields}})


def warn(event: str, message: str, **fields: Any) -> None:
    note(event, message, logging.WARNING, **fields)


class _Formatter(logging.Formatter):
    def __init__(self, party: str, as_json: bool) -> None:
        super().__init__()
        self._party, self._as_json = party, as_json

    def format(self, record: logging.LogRecord) -> str:
        fields = {key: value for key, value in getattr(record, "fields", {}).items() if value}
        if record.exc_info:
            fields["trace"] = self.formatException(record.exc_info)
        moment = datetime.fromtimestamp(record.created, UTC)
        if not self._as_json:
            words = [f"{moment:%H:%M:%S}", fields.get("job_id"), record.getMessage()]
            return printable("  ".join(filter(None, [*words, fields.get("trace")])))
        time, level = moment.isoformat(timespec="milliseconds"), record.levelname.lower()
        line = {"time": time, "level": level, "party": self._party, "pid": record.process}
        return json.dumps({**line, "message": record.getMessage(), **fields}, default=str)


def log_to_stderr(party: str, form: LogFormat) -> None:
    handler = logging.StreamHandler()
    as_json = form == "json" or (form == "auto" and not sys.stderr.isatty())
    handler.setFormatter(_Formatter(party, as_json))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    _log.setLevel(logging.INFO)
