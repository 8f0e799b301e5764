"""What each side can and cannot learn by choosing the job and its own table."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.protocols.binning import shapes
from fedwarren.workers.protocols.vertical_binning import steady
from tests.support.jobs import guard
from tests.support.messages import decode
from tests.vertical.cases import EXACT, pair, people, run, table_of


def with_labels(tables, labels):
    return tables | {"bank": tables["bank"].assign(bad=labels)}


def decoded(messages):
    """Each message's header, and its body."""
    for tag, array in map(decode, messages):
        yield (array.dtype, tag, array.shape), array.tobytes()


def owners_view(tables, **fields):
    received = {}
    outcome = run(tables, received=received, **fields)["telco"]
    headers, bodies = zip(*decoded(received["telco", "bank"]), strict=True)
    return outcome, headers, bodies


def test_an_owner_gets_the_same_sizes_and_results_and_no_pattern_whatever_the_labels():
    tables = pair(3000)
    rows = len(tables["bank"])
    fields = {"merge": "best", "select": {"top": 1}, "rules": {"bill": {"missing": "nearest"}}}
    vectors = [np.zeros(rows), np.ones(rows), np.arange(rows) == 5, np.arange(rows) % 2]
    views = [owners_view(with_labels(tables, 1 * each), **fields) for each in vectors]
    for outcome, headers, bodies in views:
        assert headers == views[0][1]
        assert outcome == views[0][0]
        random_tags = set()
        for header, body, first in zip(headers, bodies, views[1][2], strict=True):
            if header[1].startswith("vertical/"):
                assert body == first
            elif header[1] == "ot/extend":  # the only messages that the labels enter
                counts = np.bincount(np.frombuffer(body, np.uint8), minlength=256)
                assert stats.chisquare(counts).pvalue > 1e-9
                random_tags.add(header[1])
        assert random_tags


def test_a_label_of_one_class_fails_nothing_and_only_its_party_is_told():
    outcomes = run(pair(), event="nobody has this", merge="monotonic")
    features = table_of(outcomes["bank"], "features")
    assert features["iv"].isna().all() and not features["selected"].any()
    assert features["reason"].str.startswith("one_class").all()
    assert outcomes["bank"].facts["one_class"] and "one_class" not in outcomes["telco"].facts


def test_a_merge_that_is_too_large_fails_nothing(monkeypatch):
    expected = run(pair(), merge="best")["telco"]
    monkeypatch.setattr(shapes, "_MOST_TABLE_ENTRIES", 100)
    outcomes = run(pair(), merge="best")
    assert outcomes["telco"] == expected
    assert "bill" in outcomes["bank"].facts["not_merged"]


def test_the_label_party_takes_a_time_that_does_not_follow_its_labels(monkeypatch):
    def time_taken(tables, work_seconds):
        naps, clock = [], iter([0, work_seconds])
        fake = SimpleNamespace(monotonic=lambda: next(clock), sleep=naps.append)
        monkeypatch.setattr(steady, "time", fake)
        run(tables, merge="best")
        return work_seconds + sum(naps)

    allowed = time_taken(with_labels(pair(), 0), 0.001)
    assert allowed > 0.01
    assert time_taken(pair(), 0.009) == pytest.approx(allowed)
    assert time_taken(pair(), 2.5 * allowed) == pytest.approx(4 * allowed)


def test_every_count_of_a_partners_column_has_its_own_noise():
    tables = pair(4000)
    rng = np.random.default_rng(0)
    more = {f"x{number}": rng.random(len(tables["telco"])) for number in range(60)}
    tables["telco"] = tables["telco"].assign(**more)
    noisy, exact = (table_of(run(tables, allow)["bank"], "bins") for allow in ([], EXACT))
    both = exact.merge(noisy, on=["party", "feature", "bin"], suffixes=("", "_noisy"))
    noise = pd.DataFrame({n: both[f"{n}_noisy"] - both[n] for n in ("events", "non_events")})
    assert not noise[both["party"] == "bank"].any(axis=None)
    noise = noise[both["party"] == "telco"]
    np.testing.assert_allclose(noise.std(), stats.dlaplace(1 / 2).std(), rtol=0.25)
    assert abs(noise.corr().iloc[0, 1]) < 0.25 and (abs(noise.mean()) < 0.7).all()


def test_under_noise_no_listed_bin_or_total_says_that_a_bin_is_empty():
    tables, fields = pair(), {"special": {"late": [-9, 777, 778]}}
    fields["rules"] = {"late": {"groups": [[777, 778]]}}
    tables["telco"] = tables["telco"].replace("secret", "gold")
    outcome = run(tables, **fields)["bank"]
    bins, features = (table_of(outcome, name, "telco") for name in ("bins", "features"))
    kinds = bins.groupby("feature")["kind"].agg(list)
    assert kinds["late"][-3:] == ["missing", "special", "special"]
    assert kinds["plan"][-2:] == ["other", "missing"] and kinds["age"][-1] == "missing"
    assert (bins[["events", "non_events"]] >= 0).all(axis=None)
    assert (bins["count"] == bins["events"] + bins["non_events"]).all()
    features = features.set_index("feature")
    assert features["count"].to_dict() == bins.groupby("feature")["count"].sum().to_dict()
    assert features["missing"].tolist() == bins.query("bin == -1")["count"].tolist()
    assert not features["exact"].any()


@pytest.mark.parametrize("publish_cuts", [False, True])
def test_a_rare_category_never_leaves_its_owner_and_a_common_one_only_if_published(publish_cuts):
    received = {}
    run(pair(), received=received, publish_cuts=publish_cuts)
    sent = b"".join(received["bank", "telco"])
    assert b"secret" not in sent and (b"family" in sent) == publish_cuts


def test_an_owners_floor_governs_its_bins_and_the_highest_governs_the_overlap():
    guards = {"telco": {"people": guard("id", floor=100)}}
    own = table_of(run(pair(), EXACT, guards=guards)["telco"], "own_bins")
    assert own.query("kind in ['range', 'category']")["count"].min() >= 100
    for strict in "bank", "telco":
        with pytest.raises(FedwarrenError, match="Too few labelled people"):
            run(pair(100), guards={strict: {"people": guard("id", floor=100)}})


@pytest.mark.parametrize("common", [0, 1, 9])
def test_every_overlap_under_the_floor_fails_alike(common):
    ids = np.arange(30)
    tables = {
        "bank": pd.DataFrame({"id": ids, "bad": ids % 2}),
        "telco": pd.DataFrame({"id": ids + 30 - common, "bill": ids}),
    }
    with pytest.raises(FedwarrenError, match="Too few labelled people"):
        run(tables)


def test_counts_are_opened_once_however_many_shards_and_only_to_the_label_party():
    received = {}
    run(people(), received=received, shards=4)
    tags = {link: [header[1] for header, _ in decoded(each)] for link, each in received.items()}
    assert tags["bank", "telco"].count("vertical/counts") == 1
    assert {tag for tag in tags["insurer", "telco"] if "vertical" in tag} == {"vertical/floor"}
