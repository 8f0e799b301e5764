import pandas as pd
import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.alignment import NO_COMMON_IDS
from fedwarren.jobs.errors.data import EMPTY_ID, REPEATED_ID
from fedwarren.workers.protocols.alignment import STEPS
from tests.support.jobs import run_job


def run(tables, id="id", **fields):
    frames = {party: {"people": pd.DataFrame(table)} for party, table in tables.items()}
    return run_job(STEPS, {"kind": "align", "dataset": "people", "id": id, **fields}, frames)


def aligned(outcome):
    return outcome.tables["aligned"].to_pydict()


@pytest.mark.parametrize("shards", [1, 3])
def test_each_party_gets_its_own_whole_rows_ordered_by_id_as_text(shards):
    bank = {"id": [9, 7, 10, 8], "balance": [0.9, 0.7, 1.0, 0.8]}
    telco = {"id": ["008", " 7 ", "9", "10"], "plan": ["w", "x", "y", "z"]}

    outcomes = run({"bank": bank, "telco": telco}, shards=shards)

    assert aligned(outcomes["bank"]) == {"id": [10, 7, 9], "balance": [1.0, 0.7, 0.9]}
    assert aligned(outcomes["telco"]) == {"id": ["10", "7", "9"], "plan": ["z", "x", "y"]}
    assert outcomes["bank"].rows == 3


def test_ids_of_several_columns_match_and_sort_column_by_column():
    bank = {"branch": ["ab", "a", "a", "a b"], "number": ["c", "z", "bc", "a"]}
    telco = {"number": ["a", "c", "z", "c"], "branch": ["a b", "ab", "a", "a"]}

    outcomes = run({"bank": bank, "telco": telco}, id=["branch", "number"])

    expected = {"branch": ["a", "a b", "ab"], "number": ["z", "a", "c"]}
    assert aligned(outcomes["bank"]) == aligned(outcomes["telco"]) == expected


def test_the_id_column_is_spelt_as_in_the_job_and_others_as_their_holder_spells_them():
    outcomes = run({"bank": {"Age": [30], "ID": [1]}, "telco": {"id": [1], "AGE": [31]}}, id="Id")

    assert list(aligned(outcomes["bank"])) == ["Age", "Id"]
    assert list(aligned(outcomes["telco"])) == ["Id", "AGE"]


def test_of_three_parties_the_first_two_by_name_are_said_to_be_trusted_not_to_collude():
    outcomes = run({"telco": {"id": [1, 2]}, "bank": {"id": [3, 2, 1]}, "insurer": {"id": [2, 3]}})

    for outcome in outcomes.values():
        assert aligned(outcome) == {"id": [2]}
        assert outcome.disclosed[0].startswith("bank and insurer were trusted not to collude")


@pytest.mark.parametrize(
    ("ids", "reason"),
    [
        (["k7", "k8"], NO_COMMON_IDS),
        (["k1", "k1", "k2"], REPEATED_ID),
        (["k1", " "], EMPTY_ID),
    ],
)
def test_unusable_ids_are_an_error_that_names_no_id_to_others(ids, reason):
    with pytest.raises(FedwarrenError) as error:
        run({"bank": {"id": ids, "age": 30}, "telco": {"id": ["k1", "k2"]}})

    assert error.value.reason is reason
    assert "k1" not in error.value.public()
