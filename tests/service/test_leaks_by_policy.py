"""Jobs and tables that an asker could pick to learn about one person, through real daemons."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml

from fedwarren.jobs.errors import FedwarrenError
from tests.support.federation import Federation, fedwarren, wait_until

PEOPLE = 200
ODD_NAME = 'paid: "late" #\u200b'
ALIGN = {"kind": "align", "dataset": "people", "id": "customer"}
BINNING = {"kind": "binning", "dataset": "loans", "label": "defaulted"}
KNN = {"kind": "knn", "label_party": "asker", "train": "people", "query": "people"}
KNN |= {"id": "customer", "label": "defaulted"}


def tables(folder):
    rng = np.random.default_rng(0)
    ids = {"customer": np.arange(PEOPLE)}
    held = pd.DataFrame(ids).assign(
        age=rng.integers(20, 30, PEOPLE),
        flag=rng.integers(0, 2, PEOPLE),
        bill=rng.normal(size=PEOPLE),
        defaulted=rng.integers(0, 2, PEOPLE),
    )
    own = pd.DataFrame(ids).assign(defaulted=rng.integers(0, 2, PEOPLE), serial=range(PEOPLE))
    guesses = pd.MultiIndex.from_product(
        [range(PEOPLE), range(20, 30), [0, 1]], names=["customer", "age", "defaulted"]
    ).to_frame(index=False)
    (folder / "bare.csv").write_text("".join(f"Secret{n}-id,Secret{n}-town\n" for n in range(30)))
    shared = {"loans": held, "old": held, "narrow": held}
    # The asker has a label for its first person, and none for its second.
    labelled = own.assign(defaulted=own["defaulted"].mask(own["customer"] == 1))
    return {
        "asker": shared
        | {"people": own, "guessed": guesses, "first": labelled, "second": labelled}
        | {"bare": own, "dirty": own, "wide": held.assign(extra=1)},
        "holder": shared
        | {"people": held, "guessed": held, "first": held[:1], "second": held[1:2]}
        | {"bare": folder / "bare.csv", "wide": held}
        | {"dirty": held.assign(Secret=[*map(str, range(PEOPLE - 1)), "many"])},
    }


@pytest.fixture(scope="module")
def pair(tmp_path_factory, rabbitmq_urls):
    """The asker's policy suits the asker. The holder allows no disclosure."""
    folder = tmp_path_factory.mktemp("leaks")
    data, rule = tables(folder), {"columns": "all", "id": "customer", "labels": ["defaulted"]}
    with Federation(folder, data, next(rabbitmq_urls)) as federation:
        loose = dict.fromkeys(data["asker"], rule | {"labels": ["defaulted", "serial", ODD_NAME]})
        loose["guessed"] = {"columns": "all", "id": ["customer", "age", "defaulted"]}
        loose["loans"] = {"columns": "all", "id": [], "labels": ["defaulted", "flag", ODD_NAME]}
        allow = ["neighbours", "single-features"]
        federation.configure("asker", {"datasets": loose, "disclosures": allow})
        strict = dict.fromkeys(data["holder"], rule)
        strict |= {"old": {"columns": "all"}, "narrow": rule | {"kinds": ["knn"]}}
        federation.configure("holder", {"datasets": strict})
        federation.start()
        yield federation


def failure(pair, job):
    """The submitter's error, and each party's record of the job."""
    job_id = pair.submitter.submit(job | {"parties": ["asker", "holder"]})
    with pytest.raises(FedwarrenError) as caught:
        pair.submitter.wait(job_id)
    for [worker] in pair.workers.values():
        worker.wait_for("job-failed", job_id=job_id)
    assert not any(pair.result_folder(party, job_id).exists() for party in pair.configs)
    return caught.value, {party: pair.history(party, job_id)[0] for party in pair.configs}


def lines_in(message):
    return yaml.safe_load(message.partition("\n")[2])


def refusal(pair, job, code):
    """The policy that the holder is said to lack, after checking that nothing was answered."""
    error, records = failure(pair, job)
    assert (error.reason.code, error.party, error.reason.fault.exit_code) == (code, "holder", 3)
    assert not any(record["queries"] for record in records.values())
    return (lines_in(str(error)) or {}).get("policy")


def test_an_alignment_cannot_test_guesses_at_other_columns(pair):
    job = ALIGN | {"dataset": "guessed", "id": ["customer", "age", "defaulted"]}
    refusal(pair, job, "id-refused")


@pytest.mark.parametrize(
    "fields",
    [
        {"features": ["customer"], "cuts": {"customer": list(range(11, PEOPLE, 10))}},
        {"cuts": {" CUSTOMER": [20]}},
        {"ranges": {"customer": [0, PEOPLE]}},
        {"special": {"customer": [7]}},
        {"categorical": ["customer"]},
    ],
)
def test_an_id_cannot_be_binned_by_a_job_that_does_not_call_it_one(pair, fields):
    assert refusal(pair, BINNING | fields, "id-as-feature") is None


@pytest.mark.parametrize(
    ("fields", "code", "disclosure"),
    [
        (
            {"features": {"asker": [], "holder": ["flag"]}},
            "few-features-refused",
            "single-features",
        ),
        ({"scale": "none"}, "disclosure-refused", "single-features"),
        ({"task": "regress", "label": "serial"}, "rare-label-refused", "neighbours"),
        ({"k": [9, 5, 7]}, "disclosure-refused", "neighbours"),
        ({"k": 2}, "disclosure-refused", "neighbours"),
        ({"k": PEOPLE - 2}, "large-k-refused", "neighbours"),
    ],
)
def test_knn_shows_neither_one_column_nor_the_neighbours(pair, fields, code, disclosure):
    assert refusal(pair, KNN | fields, code) == {"disclosures": [disclosure]}


def test_an_ordinary_knn_job_needs_no_disclosure(pair):
    job_id = pair.run(KNN | {"parties": ["asker", "holder"], "k": [3, 6], "ids": [5]})
    assert len(pair.tables("asker", job_id)["predictions"]) == 1
    assert pair.history("holder", job_id)[0]["disclosures"] == []


def test_a_table_of_one_id_does_not_show_whether_that_person_has_a_label(pair):
    seen = []
    for name in "first", "second":
        error, records = failure(pair, KNN | {"train": name, "query": name})
        kept = [(each["error"], each["queries"], each["disclosed"]) for each in records.values()]
        kept += [attempt["detail"] for each in records.values() for attempt in each["attempts"]]
        seen.append((error.reason.code, str(error), kept))
    assert seen[0] == seen[1] and seen[0][0] == "too-few-rows"


@pytest.mark.parametrize(
    "job",
    [
        KNN | {"train": "bare"},
        KNN | {"train": "dirty"},
        KNN | {"train": "dirty", "query": "dirty"},
    ],
    ids=["no header", "not among the queries", "mixed"],
)
def test_a_name_that_only_a_partys_file_holds_stays_with_it(pair, job):
    error, records = failure(pair, job)
    assert error.reason.fault.exit_code == 2 and error.party == "holder"
    assert "Secret" in json.dumps(records["holder"])
    [asker] = pair.workers["asker"]
    assert "Secret" not in f"{error} {error.column} {records['asker']} {asker.log.read_text()}"


def test_binning_still_names_a_column_whose_name_it_has_shared(pair):
    error, _ = failure(pair, BINNING | {"dataset": "wide", "id": "customer"})
    assert "asker has a column 'extra'" in str(error)


@pytest.mark.parametrize(
    ("fields", "code", "rule"),
    [
        (
            {"dataset": "old", "id": "customer"},
            "no-id",
            {"id": "customer", "labels": ["defaulted"]},
        ),
        ({"dataset": "old"}, "no-id", {"id": [], "labels": ["defaulted"]}),
        ({"dataset": "narrow"}, "dataset-kind-refused", {"kinds": ["binning"]}),
        ({"label": "flag"}, "label-refused", {"labels": ["flag"]}),
        ({"label": ODD_NAME}, "label-refused", {"labels": [ODD_NAME]}),
    ],
)
def test_a_refusal_gives_the_party_and_the_submitter_the_lines_to_add(pair, fields, code, rule):
    job = BINNING | fields
    lines = {"datasets": {job["dataset"]: rule}}
    assert refusal(pair, job, code) == lines
    [holder] = pair.workers["holder"]
    logged = wait_until(lambda: holder.events("job-failed"))[-1]["message"]
    assert lines_in(logged) == lines_in(pair.history("holder")[-1]["error"]) == {"policy": lines}


def test_check_flags_a_dataset_with_no_id_and_a_role_that_the_table_lacks(pair):
    checked = fedwarren("check", pair.configs["holder"])
    failed = [line for line in checked.stdout.splitlines() if line.startswith("FAILED")]
    assert checked.returncode and len(failed) == 2
    assert "dataset old" in checked.stdout and "Add `id: COLUMN`" in "".join(failed)
    assert "no column 'customer'" in "".join(failed)
