"""What a partner can work out from the fit's sums, which it can get by subtraction."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.mpc.pool import Pool
from tests.binning.running import loans, split
from tests.scorecard.running import coefficients, run, table
from tests.support.jobs import guard

LOANS = loans(2000)
CUTS = {"features": ["age", "late"], "cuts": {"age": [30, 45, 60], "late": [0, 1]}}


@pytest.fixture
def sent_by_b(monkeypatch):
    """Runs a job, and returns every array that party b put into a sum."""
    add = Pool.add

    def sent(fields, a, b, later=None, allow=()):
        arrays = []

        def recording(pool, tag, own):
            if pool.parties.name == "b":
                arrays.append((tag, own.tolist()))
            return add(pool, tag, own)

        monkeypatch.setattr(Pool, "add", recording)
        run(CUTS | fields, [a, b], later, allow=allow)
        assert any(tag == "scorecard/sums" for tag, _ in arrays)
        return arrays

    return sent


def with_labels_traded(frame):
    """Four people change labels, such that no bin's counts do."""
    changed = frame.copy()
    for is_young, late, bad in [(True, 0, 0), (False, 1, 0), (True, 1, 1), (False, 0, 1)]:
        is_aged = frame["age"] <= 30 if is_young else frame["age"] > 60
        changed.loc[(is_aged & (frame["late"] == late) & (frame["bad"] == bad)).idxmax(), "bad"] = (
            1 - bad
        )
    assert (changed["bad"] != frame["bad"]).sum() == 4
    return changed


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_sums_show_nothing_of_labels_that_the_bins_do_not(sent_by_b, weight):
    a, b = split(LOANS, 2)
    a, *tables = (t.assign(w=np.where(t["bad"], 1, 10)) for t in (a, b, with_labels_traded(b)))
    first, second = (sent_by_b({"weight": weight}, a, each) for each in tables)
    assert first == second
    if weight:  # The weights themselves would have shown the trade.
        first, second = (sent_by_b({"weight": "w"}, a, t, allow=["varied-weights"]) for t in tables)
        assert first != second


def test_the_sums_do_not_say_which_people_were_moved(sent_by_b):
    a, b = split(LOANS, 2)
    median, fields = int(b["age"].median()), {"special": {"age": [-1]}}
    b = b.assign(age=b["age"].astype(float))
    hidden = b.assign(age=b["age"].mask(b.index == (b["age"] == median).idxmax()))
    first, second = (
        [each for each in sent_by_b(fields, a, t) if each[0].startswith("scorecard")]
        for t in (b, hidden)
    )
    assert first == second


def test_unlabelled_rows_and_the_test_dataset_are_in_no_sum_of_the_fit(sent_by_b):
    a, b = split(LOANS, 2)
    strangers = loans(300, 3)
    padded = pd.concat([b, strangers.assign(bad=np.nan)])
    first, second = (
        [s for s in sent_by_b({}, a, t) if s[0].startswith("scorecard")] for t in (b, padded)
    )
    assert first == second
    one_event = strangers[:12].assign(bad=[1] + [0] * 11)
    first, second = (sent_by_b({"test": "later"}, a, b, [a, t]) for t in (strangers, one_event))
    assert first == second


def test_no_table_of_a_partners_makes_the_rounding_finer(monkeypatch):
    from fedwarren.workers.protocols.scorecard import pooling

    shares, make = [], pooling.PooledSums.__init__

    def recording(self, context, *rest):
        make(self, context, *rest)
        if context.parties.name == "b":  # in people
            shares.append(self._expected_steps[0] / self._rows.weights.mean())

    monkeypatch.setattr(pooling.PooledSums, "__init__", recording)
    a, b = (part.assign(w=1.0) for part in split(LOANS, 2))
    for heavy in (1e-9, 1, 1e9):
        run(CUTS | {"weight": "w"}, [a.assign(w=heavy), b], allow=[])
    assert min(shares) > np.sqrt(b["bad"].var() * len(b)) / 130


def test_weights_by_class_recover_the_model_of_the_whole_table():
    whole = loans(40_000)
    a, b = split(whole, 2)
    kept = b[(b["bad"] == 1) | (np.arange(len(b)) % 5 == 0)]
    parts = [a.assign(w=1), kept.assign(w=np.where(kept["bad"], 1, 5))]
    weighted = coefficients(run(CUTS | {"weight": "w"}, parts, allow=[]))
    full, plain = (coefficients(run(CUTS, each, allow=[])) for each in ([a, b], parts))
    assert (abs(weighted - full)["coefficient"] < 2 * weighted["std_error"]).all()
    assert abs(plain - full)["coefficient"].iloc[0] > 0.3


def test_a_class_that_weighs_nothing_needs_the_disclosure():
    a, b = split(LOANS, 2)
    with pytest.raises(FedwarrenError, match="one class weighs nothing"):
        run({"weight": "w"}, [a.assign(w=1), b.assign(w=b["bad"])], allow=[])


def test_a_column_that_may_be_a_label_or_a_weight_is_no_feature():
    parts = split(LOANS.assign(fraud=LOANS["late"] > 1), 2)
    guards = {"b": {"rows": replace(guard("customer"), telling=["bad", "FRAUD"])}}
    assert "fraud" not in set(table(run({}, parts, guards=guards), "features")["feature"])
    with pytest.raises(FedwarrenError) as caught:
        run({"features": ["age", "fraud"]}, parts, guards=guards)
    assert caught.value.reason.code == "label-as-feature"
