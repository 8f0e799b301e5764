import json

import pytest

from fedwarren.jobs.keys.identity import Identity
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.spec.documents import load_document, load_job, parse_document, parse_job
from fedwarren.jobs.spec.fields import Model
from fedwarren.workers.tables.source import DatasetSource, ResultsTarget
from tests.tables.helpers import refusal

BINNING = "kind: binning\nparties: [a, b]\ndataset: loans\nlabel: défaut\n"
FIELDS = {"kind": "binning", "parties": ["a", "b"], "dataset": "loans", "label": "défaut"}


class Config(Model):
    datasets: dict[str, DatasetSource]


def job(folder, content, name="job.yaml"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_job(folder / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_job_reads_the_same_in_any_unicode_encoding_as_yaml_or_json(tmp_path, encoding):
    expected = parse_job(FIELDS)
    assert job(tmp_path, BINNING.replace("\n", "\r\n").encode(encoding)) == expected
    assert job(tmp_path, json.dumps(FIELDS, indent="\t").encode(encoding), "j.JSON") == expected


def test_yaml_does_not_guess_at_types(tmp_path):
    found = job(tmp_path, BINNING.replace("[a, b]", "[no, 010]") + "event: no\nid: null\nbins: 010")
    assert (found.parties, found.event, found.id, found.bins) == (["no", "010"], "no", None, 10)
    found = job(
        tmp_path,
        "{kind: knn, parties: [a, b], label_party: a, train: t, query: q, id: on, label: y, "
        "neighbours: yes, ids: [007, 1e3, 1_000, 12:30, null, 2024-01-31, 123456789012345678901]}",
    )
    ids = ["007", "1e3", "1_000", "12:30", "null", "2024-01-31", "123456789012345678901"]
    assert (found.id, found.neighbours, found.ids) == (["on"], True, [[each] for each in ids])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (BINNING + "bin: 5", "Did you mean `bins`?"),
        (
            BINNING + "select: {miniv: 1}",
            "`select.miniv` is not a known key. Did you mean `min_iv`",
        ),
        (BINNING.replace("binning", "bining"), "Did you mean `binning`?"),
        (BINNING.replace("kind", "Kind"), "`Kind`"),
        (BINNING + "label: y", "line 5, the key `label` is given twice"),
        (BINNING + "a[0]: 1", "`a[0]` is not a known key"),
        (BINNING + "bins:", "`bins` has no value"),
        (BINNING + "bins: many", "`bins`"),
        (BINNING + "max_bins: 2", "Set `merge`"),
        (BINNING + "min_share: 0.2", "Set `merge`"),
        (BINNING + "features: [Age, age]", "twice"),
        (BINNING + "select:\n\ttop: 1", "line 6"),
        (BINNING + "---\n" + BINNING, "second document"),
        (BINNING + "id: !!python/object/apply:os.getcwd []", "tag"),
        (BINNING + "features: &a [*a]", "anchor"),
        (BINNING.encode("cp1252"), "Save it as UTF-8"),
        ("", "empty"),
        ("- a", "key: value"),
    ],
)
def test_a_bad_job_is_refused_with_its_cause(tmp_path, content, words):
    error = refusal(job, tmp_path, content)
    assert error.reason.code == "bad-job"
    assert "job.yaml" in error.detail and words in error.detail


def test_a_job_that_turns_merging_off_and_keeps_its_limits_survives_being_sent(tmp_path):
    written = job(tmp_path, BINNING + "merge: none\nmax_bins: 2")
    assert Order.sign(Identity.generate("analyst"), "id", written).job.merge == "none"


def test_json_keys_cannot_repeat_either(tmp_path):
    assert "twice" in refusal(job, tmp_path, '{"kind": "knn", "kind": "align"}', "j.json").detail


@pytest.mark.parametrize("name", ["../b", "a/b", "a\\b", ".", "", "b\n", "#", "*", "x" * 65, "A"])
def test_no_name_can_reach_another_folder_or_queue(name):
    assert "`parties" in refusal(parse_job, FIELDS | {"parties": ["a", name]}).detail


def test_a_config_may_share_keys_by_anchor_and_gets_suggestions_at_any_depth(tmp_path):
    path = tmp_path / "worker.yaml"
    path.write_text("datasets:\n a: &a {path: a.csv, missing: [null]}\n b: {<<: *a, path: b.csv}")
    found = load_document(path, Config).datasets["b"]
    assert (found.path.name, found.missing) == ("b.csv", ["null"])
    path.write_text("datasets: {a: {path: a.csv, seperator: ';'}}")
    assert "Did you mean `separator`?" in refusal(load_document, path, Config).detail


def test_no_password_reaches_an_error_or_a_repr():
    fields = {"url": "postgresql://me:hunter2@db/x"}
    assert "hunter2" not in refusal(parse_document, fields, DatasetSource, "config").detail
    assert "hunter2" not in repr(DatasetSource(**fields, query="SELECT 1"))


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("names", 'a, b,"c,d"', ["a", "b", "c,d"]),
        ("names", "[a, b]", ["a", "b"]),
        ("missing", "NA,?", ["NA", "?"]),
        ("missing", "", []),
        ("rename", "old:new,a b=c", {"old": "new", "a b": "c"}),
        ("separator", "\\t", "\t"),
        ("separator", "TAB", "\t"),
        ("separator", " ", " "),
        ("header_row", "3", 3),
    ],
)
def test_read_keys_may_be_typed_as_plain_text(key, typed, value):
    assert getattr(DatasetSource(path="t.csv", **{key: typed}), key) == value


@pytest.mark.parametrize(
    "keys", [{"separator": ";;"}, {"encoding": "hex"}, {"rename": "a"}, {"header_row": "0"}]
)
def test_a_bad_read_key_is_named(keys):
    error = refusal(parse_document, {"path": "t.csv", **keys}, DatasetSource, "--read")
    assert f"`{next(iter(keys))}`" in error.detail


def test_relative_places_are_taken_from_the_configs_folder(tmp_path):
    assert DatasetSource.model_validate("t.csv").resolved(tmp_path).path == tmp_path / "t.csv"
    assert (
        ResultsTarget(url="sqlite:///r.db").resolved(tmp_path).url == f"sqlite:///{tmp_path}/r.db"
    )
    assert ResultsTarget(url="sqlite:////r.db").resolved(tmp_path).url == "sqlite:////r.db"
