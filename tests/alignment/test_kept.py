"""Alignments that outlast their job, against the intersection of plain sets."""

from itertools import count, product

import numpy as np
import pandas as pd
import pytest

from fedwarren.workers.mpc.leading_pair import is_unanimous
from fedwarren.workers.mpc.together import together
from fedwarren.workers.protocols.kept_alignment import KeptAlignment
from fedwarren.workers.protocols.steps import Context
from fedwarren.workers.tables import dataset_from_frame
from tests.knn import cases
from tests.support.knn_oracle import assert_predictions
from tests.support.messages import decode, values_sent
from tests.support.parties import run_parties

IDS = {"a": ["x", "é", "ab", "c", "only-a"], "b": ["c", "x", "é", "ab", "b"], "c": ["ab", "x", "q"]}
_attempts = count()


class Store:
    def __init__(self, kept, attempt):
        self.kept, self.attempt = kept, attempt

    def recall(self, question, basis):
        held_basis, *held = self.kept.get(question, [None])
        return held if held_basis == basis else None

    def keep(self, question, dataset, basis, common):
        self.kept[question] = basis, self.attempt, common


def job(ids, ledgers, label="y"):
    """Check an alignment. Return whether it was a fresh one, and what each party received."""
    attempt, received = b"%d" % next(_attempts), {}

    def play(parties):
        table = dataset_from_frame(pd.DataFrame({"id": ids[parties.name]}))
        store = Store(ledgers.setdefault(parties.name, {}), attempt)
        context = Context(parties, {"people": table}, {}, alignments=store)
        kept = KeptAlignment(context, "people", ["id"], "b", label, table.ids(["id"]))
        kept.look_back()
        return [ids[parties.name][row] for row in kept.rows()]

    common = sorted(set.intersection(*map(set, ids.values())))
    assert run_parties(list(ids), play, received, resume=True) == dict.fromkeys(ids, common)
    return bool(values_sent(received["a", "b"], "align/hello")), received


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_an_alignment_is_kept_in_any_order_of_rows_until_any_partys_ids_change(names):
    ids, ledgers = {name: IDS[name] for name in names}, {}
    assert job(ids, ledgers)[0]
    assert not job({name: own[::-1] for name, own in ids.items()}, ledgers)[0]
    for name in names:
        ids[name] = [*ids[name][:-1], "new"]
        assert job(ids, ledgers)[0] and not job(ids, ledgers)[0]


def test_ids_that_only_divide_the_same_text_otherwise_have_changed():
    ledgers = {}
    job({"a": ["a", "bc"], "b": ["a", "bc"]}, ledgers)
    assert job({"a": ["ab", "c"], "b": ["a", "bc"]}, ledgers)[0]


def test_a_restored_or_emptied_ledger_or_another_label_gives_a_fresh_alignment():
    ids, ledgers = {name: IDS[name] for name in "ab"}, {}
    job(ids, ledgers)
    backup = dict(ledgers["a"])
    ids["b"] = ["x", "only-a"]
    job(ids, ledgers)
    assert job(ids, ledgers | {"a": backup})[0]
    assert job(ids, ledgers | {"a": {}})[0]
    assert job(ids, ledgers)[0] and job(ids, ledgers, label="z")[0]
    assert not job(ids, ledgers)[0]


def test_nothing_that_is_kept_crosses_and_no_message_repeats():
    ledgers = {}
    job(IDS, ledgers)
    first, second = (
        [decode(m).array.tobytes() for link in job(IDS, ledgers)[1].values() for m in link]
        for _ in range(2)
    )
    assert set(first) & set(second) == {b"\1"}
    bases = [basis[:8] for own in ledgers.values() for basis, *_ in own.values()]
    assert not any(basis in b"".join(first) for basis in bases)


def test_any_dissent_looks_alike_and_only_one_word_from_all_is_unanimous():
    shapes = []
    for words in product([b"x", b"y", None], repeat=3):
        said, received = dict(zip("abc", words, strict=True)), {}
        answers = run_parties(
            "abc", lambda p, said=said: is_unanimous(p, "b", "test", said[p.name]), received
        )
        assert answers == dict.fromkeys("abc", words in [(b"x",) * 3, (b"y",) * 3])
        shapes.append({link: list(map(len, messages)) for link, messages in received.items()})
    assert all(each == shapes[0] for each in shapes)


def test_steps_run_together_take_the_rounds_of_the_longest_and_leave_the_channel_usable():
    def play(parties):
        def talk(times):
            return [parties.share_value(f"talk/{times}", parties.name, str) for _ in range(times)]

        said = together(parties, lambda: talk(2), lambda: talk(3), lambda: talk(1))
        return [*said, talk(1)], {channel.rounds for channel in parties.channels.values()}

    heard = [[{name: name for name in "abc"}] * times for times in (2, 3, 1, 1)]
    assert run_parties("abc", play) == dict.fromkeys("abc", (heard, {4}))


@pytest.mark.parametrize(("unlabelled", "alignments"), [(0, 1), (2, 2)])
def test_leave_one_out_in_shards_aligns_again_only_for_rows_with_no_label(unlabelled, alignments):
    frames, received = cases.gaussian(12, 1), {}
    frames["a"]["train"].loc[np.arange(unlabelled), "y"] = np.nan
    fields = {"query": "train", "shards": 2}
    tables, _ = cases.run(frames, received, **fields)
    assert_predictions(tables["predictions"], cases.JOB | fields, frames)
    assert len(values_sent(received["a", "b"], "align/hello")) == alignments
