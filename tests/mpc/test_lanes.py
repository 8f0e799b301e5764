import weakref
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.knn import TOO_FAR
from fedwarren.jobs.errors.transport import BAD_MESSAGE
from fedwarren.workers.mpc import lanes
from fedwarren.workers.mpc.lanes import run_lanes
from tests.support.parties import run_parties

# Who sends to whom, and how many bytes.
MESSAGES = st.tuples(st.permutations("abc"), st.sampled_from([0, 1, 40, lanes._PIECE_BYTES + 5]))


def body(lane, step, size):
    return np.frombuffer(np.random.default_rng([lane, step]).bytes(size), np.uint8)


def follow(lane, script, parties):
    intact = []
    for step, ((sender, recipient, _), size) in enumerate(script):
        if parties.name == sender:
            parties.channels[recipient].send("step", body(lane, step, size))
        elif parties.name == recipient:
            got = parties.channels[sender].receive("step", np.uint8, (size,))
            intact.append(np.array_equal(got, body(lane, step, size)))
    return intact


@given(st.lists(st.lists(MESSAGES, max_size=25), min_size=1, max_size=3))
def test_any_conversations_end_with_their_own_messages_and_the_channels_go_on(scripts):
    def play(parties):
        results = run_lanes(parties, [partial(follow, *each) for each in enumerate(scripts)])
        assert parties.share_value("after", parties.name, str) == {name: name for name in "abc"}
        return results

    for name, results in run_parties("abc", play).items():
        assert results == [[True for (_, to, _), _ in script if to == name] for script in scripts]


def chat(parties, turns=4):
    [channel] = parties.channels.values()
    for _ in range(turns):
        channel.exchange("turn", np.zeros(1000, np.uint8))


def test_lanes_take_turns_and_share_their_rounds():
    def play(parties):
        run_lanes(parties, [chat, chat])
        [channel] = parties.channels.values()
        return channel.rounds, channel.bytes_sent // 1000, channel.bytes_received // 1000

    received = {}
    assert run_parties("ab", play, received) == dict.fromkeys("ab", (4, 8, 8))
    assert [lane for lane, _ in map(lanes._PREFIX.unpack_from, received["a", "b"])] == [0, 1] * 4


def test_an_error_in_one_lane_is_raised_and_frees_what_the_other_held():
    held = []

    def hold(parties):
        array = np.zeros(9)
        held.append(weakref.ref(array))
        chat(parties)

    def fail(parties):
        raise FedwarrenError(TOO_FAR)

    with pytest.raises(FedwarrenError) as caught:
        run_parties("ab", lambda parties: run_lanes(parties, [hold, fail]))
    assert caught.value.reason is TOO_FAR
    assert [reference() for reference in held] == [None, None]


def test_a_message_for_no_lane_is_refused():
    def play(parties):
        run_lanes(parties, [chat] * (2 if parties.name == "a" else 3))

    with pytest.raises(FedwarrenError) as caught:
        run_parties("ab", play)
    assert (caught.value.reason, caught.value.party) == (BAD_MESSAGE, "b")
