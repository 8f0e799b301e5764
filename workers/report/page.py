"""Fills a job's template and writes it."""

import base64
import hashlib
import importlib
import json
from pathlib import Path
from types import ModuleType
from typing import Any

import jinja2
from markupsafe import Markup

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import UNREADABLE_RESULTS
from fedwarren.jobs.spec.kinds import JOB_KINDS
from fedwarren.workers.report import formats
from fedwarren.workers.tables.results import Results, read_results, read_run, replacing
from fedwarren.workers.tables.results.summary import summarise

_TEMPLATES = Path(__file__).with_name("templates")
_FILTERS = ("whole", "fixed", "measure", "percent", "duration", "size", "shortened")


def write_report(result_dir: Path) -> Path:
    """Write report.html in a party's result folder, and return its path."""
    results = read_results(result_dir, tables_needed(read_run(result_dir)))
    return save_report(results, result_dir / "report.html")


def tables_needed(run: dict[str, Any]) -> tuple[str, ...]:
    """The tables that a job's page reads. The others hold a party's rows, and may be large."""
    tables: tuple[str, ...] = _page_of(run).TABLES if run.get("kind") in JOB_KINDS else ()
    return tables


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
    return environment.get_template(f"{JOB_KINDS[run['kind']].module}.html").render(
        run=run,
        job=run["job"],
        summary=summarise(run),
        settings=_settings(run["job"]),
        script=Markup(script),
        script_digest=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        **_page_of(run).describe(results),
    )


def _page_of(run: dict[str, Any]) -> ModuleType:
    return importlib.import_module(f".{JOB_KINDS[run['kind']].module}", __package__)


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
