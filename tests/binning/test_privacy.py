"""What crosses between parties."""

import json

import numpy as np
import pandas as pd
import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import EVENT_NOT_FOUND
from fedwarren.workers.mpc import pool
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.protocols.binning import sorted_column
from tests.binning.running import column, loans, run, split

JOB = {"id": "customer", "label": "bad"}


def traffic(job, parts, later=None):
    """The outcomes, and every message by receiver and sender."""
    received = {}
    return run(job, parts, later, received=received), received


def sizes(received):
    return {link: list(map(len, messages)) for link, messages in received.items()}


def values_in(messages, values):
    """Those of the values that appear as floats, as sort keys or as either's complement."""
    data = b"".join(messages)
    words = {word for at in range(8) for word in _words(data[at:])}
    keys = sorted_column.to_keys(values)
    forms = [values.view(np.uint64), values.byteswap().view(np.uint64), keys, ~keys]
    return {v for form in forms for v, w in zip(values, form.tolist(), strict=True) if w in words}


def _words(data):
    return np.frombuffer(data, np.uint64, len(data) // 8).tolist()


@pytest.fixture
def opened(monkeypatch):
    """Everything that party a is shown by a sum or a comparison with a limit."""
    seen = []

    def record(method):
        def recording(self, tag, *arguments):
            result = method(self, tag, *arguments)
            if self.parties.name == "a":
                seen.append((tag, result.tolist()))
            return result

        monkeypatch.setattr(pool.Pool, method.__name__, recording)

    record(pool.Pool.add)
    record(pool.Pool.open)
    record(pool.Pool.largest)
    record(pool.Pool.announce)
    return seen


@pytest.mark.parametrize(("parties", "published"), [(2, True), (2, False), (3, True)])
def test_no_value_but_the_cuts_and_no_id_or_rare_category_reaches_a_party(parties, published):
    frame = loans(240).assign(customer=lambda f: "confidential-id-" + f["customer"].astype(str))
    # Over the floor in all, but at no party.
    frame.loc[frame.index[::10], "job"] = "confidential-job"
    frame.loc[frame.index[::40], "job"] = "other-confidential"
    job = JOB | {"features": ["spending", "job"], "publish_cuts": published, "compare": "later"}
    parts = split(frame, parties)
    outcomes, received = traffic(job, parts, parts[::-1])
    assert (frame["job"] == "confidential-job").sum() > 10
    cuts = set(column(outcomes, "bins", "upper"))
    for party, outcome in outcomes.items():
        messages = [m for (to, _), some in received.items() if to == party for m in some]
        assert values_in(messages, frame["spending"].to_numpy()) <= cuts
        assert b"confidential" not in b"".join(messages)
        assert b"clerk" in b"".join(messages)
        assert "confidential" not in json.dumps([outcome.facts, outcome.disclosed])
        assert published or (outcome.facts["model"] is None and cuts == {None})


def test_the_clear_protocol_does_show_values_and_says_so():
    parts = split(loans(240), 2)
    outcomes, received = traffic({"features": ["spending"], "protocol": "clear"}, parts)
    assert len(values_in(received["a", "b"], parts[1]["spending"].to_numpy())) > 50
    assert any("probed" in sentence for sentence in outcomes["a"].disclosed)


@pytest.mark.parametrize(("parties", "published"), [(2, True), (2, False), (3, True)])
def test_message_sizes_do_not_depend_on_the_values(parties, published, monkeypatch):
    monkeypatch.setattr(sorted_column, "MOST_SORTED_VALUES", 300)
    job = JOB | {"features": ["spending", "income", "age"], "cuts": {"age": [30, 50]}}
    job |= {"special": {"income": [-1]}, "compare": "later", "publish_cuts": published}
    job |= {"select": {"min_iv": 0, "max_corr": 0.5}}
    mixed, apart = loans(600), loans(600, seed=1).sort_values("spending")
    apart["income"] = apart["income"].fillna(-1)
    first, second = (traffic(job, split(f, parties), split(f, parties))[1] for f in (mixed, apart))
    assert sizes(first) == sizes(second)


def test_with_three_parties_nothing_opened_depends_on_who_holds_which_rows(opened):
    frame = loans(3000).drop(columns="job").sort_values("income")
    frame["late"] = [-9] * 12 + [0] * 2988
    frame["age"], frame["spending"] = 20 + np.arange(3000) % 40 // 10 * 11, np.arange(3000) % 5
    frame["bad"] = np.arange(3000) % 2
    job = JOB | {"special": {"late": [-9]}, "cuts": {"age": [30, 30.5, 31, 50]}, "compare": "later"}
    views = []
    # The second party's incomes are all missing in one split, and none are in the other.
    for second in [range(2800, 3000), range(200, 400)]:
        third = sorted(set(range(200, 3000)) - set(second))
        parts = [frame.iloc[list(rows)] for rows in (range(200), second, third)]
        run(job, parts, parts)
        views.append(opened.copy())
        opened.clear()
    assert views[0] == views[1] != []


@pytest.mark.parametrize("parties", [2, 3])
def test_cuts_around_one_value_do_not_show_whether_anyone_has_it(opened, parties):
    job = {"label": "y", "cuts": {"salary": [20, 25.4, 25.5, 40]}}
    views = []
    for salary in (25.5, 27.5):
        frame = pd.DataFrame({"salary": [*range(59), salary], "y": [0, 1] * 30})
        outcomes = run(job, split(frame, parties))
        assert outcomes["a"].facts["dropped_cuts"] == {"salary": [25.4, 25.5]}
        views.append(opened.copy())
        opened.clear()
    assert views[0] == views[1] != []


def test_a_special_value_that_one_person_has_does_not_show_their_label(opened):
    views = []
    for label in (0, 1):
        frame = pd.DataFrame({"x": np.arange(80.0), "y": [0, 1] * 40})
        frame.loc[[54, 55], "y"] = label, 1 - label
        run({"label": "y", "bins": 1, "special": {"x": [54]}}, split(frame, 2))
        views.append(opened.copy())
        opened.clear()
    assert views[0] == views[1] != []


def test_screening_shows_whether_a_correlation_is_too_high_but_not_what_it_is(opened):
    views = []
    for unlike in (1, 2):
        x = np.array([0] * 20 + [1] * 20)
        z = np.roll(x, unlike)
        frame = pd.DataFrame(
            {"x": x, "z": z, "y": [0] * 15 + [1] * 3 + [0] * 7 + [1] * 13 + [0] * 2}
        )
        outcomes = run({"label": "y", "select": {"max_corr": 0.5}}, [frame, frame])
        assert column(outcomes, "features", "selected") == [True, False]
        views.append(opened.copy())
        opened.clear()
    assert views[0] == views[1] != []


@pytest.mark.parametrize("customer", [7, 12345])
def test_a_label_that_singles_out_one_row_is_refused_whether_or_not_it_exists(opened, customer):
    with pytest.raises(FedwarrenError) as caught:
        run({"label": "customer", "event": customer}, split(loans(100), 2))
    assert caught.value.reason is EVENT_NOT_FOUND
    assert [tag for tag, _ in opened] == ["binning/kinds", "units/at-odds"]


@pytest.mark.parametrize(("parties", "published"), [(2, True), (2, False), (3, True)])
def test_rounds_do_not_grow_with_features_or_bins(parties, published, monkeypatch):
    channels = []
    start = Channel.__init__
    monkeypatch.setattr(Channel, "__init__", lambda c, *a: start(c, *a) or channels.append(c))
    rng = np.random.default_rng(0)

    def rounds(features, bins):
        channels.clear()
        frame = pd.DataFrame({f"x{n}": rng.normal(size=1200).round(9 - n) for n in range(features)})
        frame["y"] = rng.integers(0, 2, 1200)
        job = {"label": "y", "bins": bins, "ranges": {"x0": [-2, 2]}, "compare": "later"}
        parts = split(frame, parties)
        # Recording makes each run set up its own OTs.
        run(job | {"publish_cuts": published}, parts, parts, received={})
        return max(channel.rounds for channel in channels)

    # The larger job starts silent OT and refills it, which takes a few.
    assert rounds(features=12, bins=50) <= rounds(features=2, bins=2) + 8
