"""Oversized input is tried in another process, under a cap on its memory and processor time."""

import gzip
import json
import os
import re
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fedwarren.jobs.spec.documents import parse_job
from fedwarren.workers.tables import raw_table
from tests.tables.helpers import FRAME, refusal, saved

CAPPED = """
import json, resource, sys
from pathlib import Path
from fedwarren.jobs.spec.documents import load_job
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.tables import open_dataset
from fedwarren.workers.tables.source import DatasetSource

resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        if path.suffix in (".yaml", ".json"):
            load_job(path)
        else:
            open_dataset(DatasetSource(path=path))
    except FedwarrenError as error:
        print(json.dumps([path.name, error.detail.replace(str(path), "")]))
"""


def python(script, *arguments):
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, env=env).stdout


def write_oversized(folder):
    aliases = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 15)]
    for name, content in {
        "aliases.yaml": "\n".join(["a0: &a0 x", *aliases]),
        "deep.yaml": "a: " + "[" * 100_000,
        "deep.json": "[" * 100_000,
        "long.yaml": "#" * 5_000_000,
        "wide.csv": "c," * 500_000 + "c\n",
        "line.csv": "x" * 5_000_000,
    }.items():
        (folder / name).write_text(content)
    (folder / "bomb.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 2**20) * 500)
    with (folder / "huge.csv").open("wb") as file:
        file.truncate(9 * 2**30)
    with zipfile.ZipFile(folder / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 70_000_000)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(folder / "far.xlsx")
    nulls = pa.chunked_array([pa.nulls(1_000_001)] * 100)
    pq.write_table(pa.table({"x": nulls}), folder / "tall.parquet")


def test_oversized_files_are_refused_within_the_caps(tmp_path):
    write_oversized(tmp_path)
    details = dict(map(json.loads, python(CAPPED, tmp_path).splitlines()))
    assert details.keys() == {path.name for path in tmp_path.iterdir()}
    assert not [text for text in details.values() if not re.search("limit of|nest", text)]


def test_rows_of_a_csv_are_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(raw_table, "MAX_ROWS", 2)
    assert saved(tmp_path, "x\n1\n2\n").rows == 2
    assert refusal(saved, tmp_path, "x\n1\n2\n3\n").reason.code == "table-too-large"


def test_a_table_may_have_as_many_columns_as_the_limit(tmp_path):
    header = ",".join(f"c{n}" for n in range(10_000))
    assert saved(tmp_path, f"{header}\n{'1,' * 9_999}2\n").numbers("c9999") == [2]


@pytest.mark.parametrize(
    "fields",
    [
        {"parties": ["a", *(f"p{n}" for n in range(16))]},
        {"k": 1001},
        {"shards": 65},
        {"timeout": "inf"},
        {"features": {"a": [f"c{n}" for n in range(10_001)]}},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_job_past_a_limit_is_refused(fields):
    job = {"kind": "knn", "parties": ["a", "b"], "label_party": "a", "train": "t", "query": "q"}
    error = refusal(parse_job, job | {"id": "id", "label": "y"} | fields)
    assert f"`{next(iter(fields))}" in error.detail


def test_only_the_libraries_that_a_step_needs_are_imported(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv")
    FRAME.to_parquet(tmp_path / "t.parquet")
    script = """
import sys
from pathlib import Path
from fedwarren.workers.tables import open_dataset, results, source
print(sorted({"numpy", "pyarrow"} & set(sys.modules)))
for kind in ("csv", "parquet"):
    dataset = open_dataset(source.DatasetSource(path=Path(sys.argv[1], f"t.{kind}")))
    dataset.ids(["id"]), dataset.numbers("income"), dataset.labels("paid"), dataset.kind("opened")
    import numpy
    store = results.open_results(source.ResultsTarget(path=sys.argv[1], format=kind), "a")
    store.stage(kind, "a", {"t": dataset.take(numpy.arange(2), ["id"])}, lambda seconds: {})
    store.commit(kind, "a"), store.read(kind)
slow = {"clevercsv", "pandas", "phonenumbers", "pyreadstat", "sqlalchemy"}
print(sorted(slow & set(sys.modules)))
"""
    assert python(script, tmp_path).split() == ["[]", "[]"]
