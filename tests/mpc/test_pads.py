"""Results come out right without pads too, so these look at what is sent, for constant inputs."""

import numpy as np
import pytest

from fedwarren.workers.mpc import one_hot as look_up
from fedwarren.workers.mpc.fields import Fields
from fedwarren.workers.mpc.gates import select
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.shuffle import shuffle
from fedwarren.workers.mpc.truth_table import Choices, TruthTable
from tests.support.messages import arrays_sent
from tests.support.parties import run_pair

COUNT = 4000
ZEROS = np.zeros(COUNT, np.uint8)


def assert_even(bits):
    """Each column is as often 1 as 0, within six standard deviations."""
    assert np.abs(bits.mean(axis=0) - 0.5).max() < 3 / len(bits) ** 0.5


def test_a_truth_tables_receiver_can_read_no_entry_but_its_own():
    table = TruthTable(lambda ours, theirs: (ours < theirs) * 1, [15])

    def play(channel):
        session = Session(channel)
        if channel.is_first:
            return table.seal(session.send_random(COUNT * table.transfers, table.bytes), ZEROS)
        return table.choose(session, ZEROS)

    (sealed, shares), chosen = run_pair(play)
    own, *others = (
        table.open(Choices(ZEROS + entry, chosen.pads), sealed.copy()) ^ shares
        for entry in range(16)
    )
    assert not own.any()
    assert_even(np.stack([shares, *others], axis=1))


def test_the_rows_of_a_look_up_do_not_share_a_pad_before_or_after_the_receivers_come_off(
    monkeypatch,
):
    received, pads, make_pads = {}, {}, look_up._pads
    monkeypatch.setattr(look_up, "_pads", lambda h, *rest: pads.setdefault(h, make_pads(h, *rest)))

    def play(channel):
        session = Session(channel)
        look_up.one_hot(session, ZEROS.astype(np.uint64), bits=2, count=4, width=2)
        return session.receiver_hash

    _, receivers_hash = run_pair(play, received)
    [sent] = arrays_sent(received["b", "a"], "lookup/entries")
    for rows in (sent, sent ^ pads[receivers_hash]):
        assert_even(np.unpackbits(np.hstack(list(rows ^ np.roll(rows, 1, axis=0))), axis=1))


@pytest.mark.parametrize("tag", ["shuffle/switches", "select/correction"])
def test_shares_of_zero_travel_as_uniform_bytes(tag):
    received, shares, fields = {}, np.zeros((COUNT // 8, 8, 1), np.uint64), Fields([16])

    def play(channel):
        if tag == "shuffle/switches":
            return shuffle(Session(channel), shares, fields)
        return select(Session(channel), shares[..., 0] != 0, shares, fields)

    run_pair(play, received)
    for messages in received.values():
        assert_even(np.unpackbits(np.concatenate(arrays_sent(messages, tag)), axis=1))
