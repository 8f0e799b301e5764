"""Fills a job's template and writes it."""

import base64
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from jobs.errors import FedwarrenError
from jobs.errors.data import UNREADABLE_RESULTS
from workers.report import binning, formats, knn
from workers.summary import summarise
from workers.tables.results import Results, read_results, replacing

# The tables that a report reads. The others hold a party's rows, and may be large.
TABLES = ("bins", "features", "own_bins", "predictions", "actuals", "metrics")

_TEMPLATES = Path(__file__).with_name("templates")
_FILTERS = ("whole", "fixed", "measure", "percent", "duration", "size", "shortened")
_DESCRIBERS: dict[str, Callable[[Results], dict[str, Any]]] = {
    "binning": binning.describe,
    "knn": knn.describe,
    "align": lambda results: {},
}


def write_report(result_dir: Path) -> Path:
    """Write report.html in a party's result folder, and return its path."""
    return save_report(read_results(result_dir, TABLES), result_dir / "report.html")


def save_report(results: Results, path: Path) -> Path:
    try:
        page = _render(results)
    except (KeyError, jinja2.UndefinedError) as error:
        raise FedwarrenError(
            UNREADABLE_RESULTS,
            f"The results lack something that the report needs ({error}). "
            "Use them as the job wrote them, with that release of fedwarren or a later one.",
        ) from None
    with replacing(path) as file:
        file.write(page.encode())
    return path


def _render(results: Results) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(formats, name) for name in _FILTERS}
    environment.globals["share_of"] = formats.share_of
    # The page's policy lets this one script run, and nothing load.
    script = (_TEMPLATES / "filter.js").read_text(encoding="utf-8")
    run = results.run
    return environment.get_template(f"{run['kind']}.html").render(
        run=run,
        job=run["job"],
        summary=summarise(run),
        settings=_settings(run["job"]),
        script=Markup(script),
        script_digest=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        **_DESCRIBERS[run["kind"]](results),
    )


def _settings(job: dict[str, Any]) -> dict[str, str]:
    """The job's fields as text, less those that are unset or bear on no result."""
    if job.get("ids"):
        job = job | {"ids": f"{len(job['ids']):,} listed"}
    return {
        name: _spell(value)
        for name, value in job.items()
        if value not in (None, [], {}) and name not in ("kind", "parties", "timeout", "shards")
    }


def _spell(value: Any) -> str:
    if isinstance(value, dict):
        given = {name: each for name, each in value.items() if each is not None}
        return "; ".join(f"{name}: {_spell(each)}" for name, each in given.items())
    if isinstance(value, list):
        return ", ".join(map(_spell, value))
    return value if isinstance(value, str) else json.dumps(value)
