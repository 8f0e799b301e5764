"""A party refuses a list of common ids that isn't one."""

import numpy as np
import pyarrow as pa
import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.mpc import equality, ot
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.protocols.alignment import align, group, intersection, pair
from fedwarren.workers.protocols.alignment.lookup import ABSENT
from tests.alignment.running import assert_aligns, numbered
from tests.support.parties import PeerStopped, run_pair, run_parties


def assert_refused(ids, by="b", blamed="a"):
    def play(parties):
        try:
            return align(parties, pa.array(ids[parties.name], pa.large_string()), "a")
        except FedwarrenError as error:
            return error.reason.code, error.party
        except PeerStopped:
            return None

    outcome = run_parties(list(ids), play)[by]
    assert isinstance(outcome, tuple), f"{by} aligned the rows {outcome}"
    assert outcome == ("unproven-ids", blamed)


def alter(monkeypatch, tag, change):
    send = Channel.send

    def altered(channel, own_tag, array):
        send(channel, own_tag, change(array) if own_tag == tag else array)

    monkeypatch.setattr(Channel, "send", altered)


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_a_seeker_with_no_common_id_cannot_claim_its_peers_rows(monkeypatch, names):
    find = intersection.find

    def claim_all(*arguments):
        return np.arange(len(find(*arguments)), dtype=np.int32)

    monkeypatch.setattr(intersection, "find", claim_all)
    assert_refused(dict.fromkeys(names, numbered(0, 20)) | {"a": numbered(20, 40)})


def test_a_peer_with_no_secret_is_told_no_place_of_an_id_that_it_lacks(monkeypatch, sent):
    # Places go out before the proof. Choosing 1 in every base OT makes delta 0.
    monkeypatch.setattr(ot, "random_bits", lambda count: np.ones(count, np.bool_))

    assert_aligns({"a": numbered(0, 53), "b": numbered(50, 2000)})

    assert [len(array) for *_, tag, array in sent if tag == "align/places"] == [3]


def test_a_seeker_refuses_matches_that_its_peer_cannot_prove(monkeypatch):
    offer = intersection.offer
    monkeypatch.setattr(intersection, "offer", lambda *given: np.roll(offer(*given), 1))
    assert_refused({"a": numbered(0, 10), "b": numbered(0, 20)}, by="a", blamed="b")


@pytest.mark.parametrize("echoes_first", [True, False])
def test_sending_a_partys_messages_back_does_not_pass_for_holding_its_ids(echoes_first):
    def play(channel):
        if channel.is_first != echoes_first:
            return equality.both_hold(channel, b"ids")
        for tag in ("equal/point", "equal/confirm"):
            channel.send(tag, channel.receive(tag, np.uint8, (32,)))

    assert run_pair(play)[echoes_first] is False


@pytest.mark.parametrize("other", [b"ids", b"other ids"])
def test_a_proof_is_never_the_same_twice_and_both_learn_whether_it_held(sent, other):
    for _ in range(2):
        held = run_pair(lambda end: equality.both_hold(end, b"ids" if end.is_first else other))
        assert held == (other == b"ids",) * 2
    assert len({array.tobytes() for *_, array in sent}) == 8


@pytest.mark.parametrize("names", ["ab", "abc"])
@pytest.mark.parametrize("order", [[0, 0], [0, 1, 1, 2], [0, 1, 0], [1, 0, 2]])
def test_truly_common_ids_cannot_be_repeated_or_reordered(monkeypatch, names, order):
    text_order = pair.text_order
    monkeypatch.setattr(pair, "text_order", lambda ids: text_order(ids)[order])
    assert_refused(dict.fromkeys(names, numbered(0, 20)) | {"a": numbered(0, 10)})


@pytest.mark.parametrize("shift", [-20, 20])
def test_places_outside_the_list_are_refused(monkeypatch, shift):
    alter(monkeypatch, "align/places", lambda places: places + shift)
    assert_refused({"a": numbered(0, 10), "b": numbered(0, 20)})


def test_the_place_of_padding_is_refused_even_with_the_last_rows_proof(monkeypatch):
    offer = intersection.offer

    def blank_the_last_row(*given):
        rows = offer(*given)
        return np.where(rows == 19, ABSENT, rows)

    monkeypatch.setattr(intersection, "offer", blank_the_last_row)
    assert_refused({"a": numbered(0, 20)[10:], "b": numbered(0, 20)})


@pytest.mark.parametrize("rows", [[0, 1, 3], [0, 1, 1], [2, 1, 0]])
def test_a_leader_cannot_give_a_further_party_another_list_than_the_second_has(monkeypatch, rows):
    digests, join = {}, group._join

    def record(own, sums):
        digests[len(own)] = own.copy()
        return join(own, sums)

    monkeypatch.setattr(group, "_join", record)
    alter(monkeypatch, "align/digests", lambda _: digests[4][rows, :2])
    assert_refused({"a": list("wxyz"), "b": list("wxy"), "c": list("wxyz")}, by="c")


def test_a_further_party_refuses_ids_that_it_lacks_though_both_others_name_them(monkeypatch):
    monkeypatch.setattr(group, "_join", lambda digests, sums: digests[:, :2])
    assert_refused({"a": list("xy"), "b": list("xy"), "c": list("xz")}, by="c")


def test_a_party_cannot_pass_by_relaying_between_two_that_hold_the_value():
    def play(parties):
        if parties.name != "b":
            return equality.both_hold(parties.channels["b"], b"ids")
        ends = list(parties.channels.values())
        for tag in ("equal/point", "equal/confirm"):
            heard = [end.receive(tag, np.uint8, (32,)) for end in ends]
            for end, message in zip(ends, heard[::-1], strict=True):
                end.send(tag, message)

    assert run_parties("abc", play) == {"a": False, "b": None, "c": False}
