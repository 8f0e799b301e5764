"""Result folders of real jobs, run in threads, and the pages made from them."""

import time
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pandas as pd

from fedwarren.jobs.spec.documents import parse_job
from fedwarren.workers.execution.run_file import Costs, run_fields
from fedwarren.workers.protocols.registry import steps_of
from fedwarren.workers.report import write_report
from fedwarren.workers.tables.results import ResultsTarget, open_results
from tests.support.jobs import run_job

COSTS = {"bytes_sent": 1_234_567, "bytes_received": 89_000, "rounds": 41}


def result_folders(out, job, frames, file_format="parquet", allow=()):
    """Run a job on `frames[party][dataset]`, and store each party's results as a worker does."""
    spec = parse_job({"parties": list(frames), **job})
    order = SimpleNamespace(job_id="job-1", job=spec, submitter="analyst")
    costs = [Costs(time.time() - 2, **COSTS, phases={"read": 0.25, "search": 1.5})]
    folders = {}
    for party, outcome in run_job(steps_of(spec.kind), job, frames, allow).items():
        datasets = {name: {"rows": len(frame)} for name, frame in frames[party].items()}
        run = run_fields(order, party, outcome, costs, datasets)
        store = open_results(ResultsTarget(path=out, format=file_format), party)
        store.stage("job-1", "a", outcome.tables, lambda _, run=run: run)
        store.commit("job-1", "a")
        folders[party] = out / party / "job-1"
    return folders


def binning_folder(out, frame, file_format="parquet", allow=(), later=None, **job):
    """The results of `bank`, which holds the first 40% of the rows."""
    cut = len(frame) * 2 // 5
    frames = {"bank": {"loans": frame[:cut]}, "lender": {"loans": frame[cut:]}}
    for held in frames.values() if later is not None else []:
        held["later"] = later
    job = {"kind": "binning", "dataset": "loans", **job}
    return result_folders(out, job, frames, file_format, allow)["bank"]


def knn_folders(out, labels, queries=60, file_format="parquet", **job):
    """The last rows are the queries. `telco` lacks the first five rows and the last five."""
    rng = np.random.default_rng(0)
    ids = [f"person-{number:05}" for number in range(len(labels))]
    signal = pd.Series(labels).rank(pct=True).fillna(0.5).to_numpy()
    bank = pd.DataFrame({"id": ids, "x": signal + rng.normal(0, 0.3, len(ids)), "y": labels})
    telco = pd.DataFrame({"id": ids, "calls": signal + rng.normal(0, 0.1, len(ids))})
    frames = {
        "bank": {"old": bank[:-queries], "new": bank[-queries:]},
        "telco": {"old": telco[5:-queries], "new": telco[-queries:-5]},
    }
    fields = {"kind": "knn", "label_party": "bank", "train": "old", "query": "new"}
    job = {**fields, "id": "id", "label": "y", **job}
    return result_folders(out, job, frames, file_format, ["neighbours"])


class Page(HTMLParser):
    """A report's text, its tags, and the cells of its tables by their section's id."""

    def __init__(self, folder):
        super().__init__()
        self.html = write_report(folder).read_text(encoding="utf-8")
        self.tags, self.tables, self.text = [], {}, ""
        self._section, self._row, self._is_code = None, None, False
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._is_code = tag in ("style", "script")
        if tag == "section":
            self._section = dict(attributes)["id"]
        elif tag == "tr":
            self._row = []
            self.tables.setdefault(self._section, []).append(self._row)
        elif tag in ("td", "th"):
            self._row.append("")

    def handle_endtag(self, tag):
        self._is_code = False
        if tag in ("table", "thead"):
            self._row = None

    def handle_data(self, data):
        if not self._is_code:
            self.text += data
        if self._row:
            self._row[-1] += data

    def rows(self, section):
        return [[" ".join(cell.split()) for cell in row] for row in self.tables[section]]

    def records(self, section):
        header, *rows = self.rows(section)
        return [dict(zip(header, row, strict=True)) for row in rows]
