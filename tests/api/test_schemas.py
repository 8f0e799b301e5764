import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.settings import SubmitterSettings
from fedwarren.jobs.spec.documents import load_document, load_job
from fedwarren.jobs.submitter.client import as_job
from fedwarren.trial.members import create_trial
from fedwarren.workers.config.settings import WorkerSettings
from schemas.generate import schema_files
from tests.support.workloads import binning

ROOT = Path(__file__).parents[2]
LOADERS = {
    "job": load_job,
    "worker": lambda path: load_document(path, WorkerSettings),
    "submitter": lambda path: load_document(path, SubmitterSettings),
}
KNN = "kind: knn, parties: [a, b], label_party: a, train: t, query: q, label: y"
BINNING = "kind: binning, parties: [a, b], dataset: d"
MEMBER = "name: a, broker: 'amqp://localhost'"
WORKER = MEMBER + ", datasets: {d: d.csv}"


def problems(kind, text):
    schema = json.loads((ROOT / "schemas" / f"{kind}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return [each.message for each in Draft202012Validator(schema).iter_errors(yaml.safe_load(text))]


def test_the_schemas_are_current():
    found = {path.name: path.read_text() for path in (ROOT / "schemas").glob("*.json")}
    assert found == schema_files(), "run `python schemas/generate.py`"


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [
        ("job", "jobs/examples/*.yaml"),
        ("job", "config/compose/[!w]*.yaml"),
        ("worker", "config/*worker*.yaml"),
        ("submitter", "config/*submitter*.yaml"),
    ],
)
def test_the_example_files_are_valid(kind, pattern):
    found = {path.name: problems(kind, path.read_text()) for path in ROOT.glob(pattern)}
    assert found
    assert not any(found.values()), found


@pytest.mark.parametrize("kind", LOADERS)
def test_a_file_of_a_later_version_asks_for_an_upgrade_whatever_else_it_holds(tmp_path, kind):
    (tmp_path / "file.yaml").write_text("{version: 2, kind: forest, trees: 5}")
    with pytest.raises(FedwarrenError, match=r"`version: 2`.* Upgrade fedwarren\.$"):
        LOADERS[kind](tmp_path / "file.yaml")


def test_the_configs_that_init_writes_are_valid(tmp_path):
    table = {"loans": {"path": __file__, "separator": ";", "missing": "-,?"}}
    jobs = [as_job(binning("ab", dataset=next(iter(table))))]
    trial = create_trial(tmp_path, {"a": table, "b": table}, "amqp://x", jobs, allow=["neighbours"])
    assert problems("worker", trial.workers["a"].read_text()) == []
    assert problems("submitter", trial.submitter.read_text()) == []


@pytest.mark.parametrize(
    ("kind", "fields", "is_valid"),
    [
        ("job", f"{KNN}, id: customer, k: 5", True),
        ("job", f"{KNN}, id: [bank, account], k: [1, 5], ids: [[1, x], [2, y]]", True),
        ("job", f"{KNN}, id: 2024, ids: [7, '007'], categorical: {{a: [zip]}}", True),
        ("job", f"{KNN}, id: c, k: 0", False),
        ("job", f"{KNN}, id: c, k: [5, 5]", False),
        ("job", f"{KNN}, id: c, neighbors: true", False),
        ("job", f"{KNN}, id: c, features: {{a/b: [x]}}", False),
        ("job", KNN, False),
        ("job", f"{BINNING}, version: 1", True),
        ("job", f"{BINNING}, version: 2", False),
        ("job", f"{BINNING}, version: one", False),
        ("job", f"{BINNING}, label: y, event: true, special: {{x: -9, z: [-1, n/a]}}", True),
        ("job", f"{BINNING}, ranges: {{x: [0, 1]}}, select: {{min_iv: 0.1}}", True),
        ("job", f"{BINNING}, ranges: {{x: [0]}}", False),
        ("job", f"{BINNING}, k: 5", False),
        ("job", "kind: align, parties: [a], dataset: d, id: c", False),
        ("job", "kind: tree, parties: [a, b]", False),
        ("job", "parties: [a, b], dataset: d", False),
        ("worker", f"{WORKER}, version: 1, results: out", True),
        ("worker", f"{MEMBER}, datasets: {{d: {{path: d.csv, decimal: comma, sheet: 2}}}}", True),
        ("worker", f"{WORKER}, policy: {{datasets: {{d: {{columns: all}}}}}}", True),
        ("worker", f"{MEMBER}, datasets: {{d: {{path: d.csv, seperator: tab}}}}", False),
        ("worker", f"{MEMBER}, policy: {{disclosures: [everything]}}", False),
        ("worker", f"{MEMBER}, version: 2", False),
        ("submitter", f"{MEMBER}, version: 1, results: out", True),
        ("submitter", f"{MEMBER}, policy: {{}}", False),
        ("submitter", "name: a", False),
    ],
)  # fmt: skip
def test_a_schema_and_the_product_agree_on_a_file(tmp_path, kind, fields, is_valid):
    path = tmp_path / "file.yaml"
    path.write_text(f"{{{fields}}}")
    assert (problems(kind, path.read_text()) == []) == is_valid
    if is_valid:
        LOADERS[kind](path)
    else:
        with pytest.raises(FedwarrenError):
            LOADERS[kind](path)
