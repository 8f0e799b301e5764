import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fedwarren.workers.mpc import fetch, ring
from fedwarren.workers.mpc.ot import Session
from tests.mpc.numbers import joined, to_words
from tests.support.messages import arrays_sent
from tests.support.parties import run_pair


def run_fetch(tables, choices, fields, received=None):
    def play(channel):
        session = Session.on(channel)
        if channel.is_first:
            return fetch.respond(session, tables, fields)
        return fetch.collect(session, fetch.request(session, choices, len(tables.slots)), fields)

    return run_pair(play, received, resume=received is None)


@given(
    st.sampled_from([1, 2, 3, 5, 16, 17, 100, 5000]),
    st.integers(1, 40),
    st.lists(st.sampled_from([1, 3, 24, 39, 64, 65, 96, 140]), min_size=1, max_size=4),
    st.integers(0, 2**32),
)
def test_both_get_shares_of_each_field_of_the_chosen_entry(size, transfers, widths, seed):
    rng = np.random.default_rng(seed)
    values = [
        [0, (1 << width) - 1] + [int.from_bytes(rng.bytes(20)) % (1 << width) for _ in range(28)]
        for width in widths
    ]
    fields = fetch.Fields(widths)
    entries = fields.pack(
        [to_words(v, ring.words_for(w)) for v, w in zip(values, widths, strict=True)]
    )
    slots = rng.integers(0, 20, (size, 3), np.int32)
    starts, views, choices = (rng.integers(0, most, transfers) for most in (10, 3, size))

    sent, got = run_fetch(fetch.Tables(entries, slots, starts, views), choices, fields)
    for field, width in enumerate(widths):
        expected = [values[field][place] for place in starts + slots[choices, views]]
        assert joined([sent[field], got[field]], width) == expected


def test_a_table_of_equal_entries_looks_uniform_even_across_a_rectangle():
    # Pads of the form R_i ^ C_j, which Naor and Pinkas warn of, would cancel in a rectangle.
    transfers, received = 200, {}
    zeros = np.zeros(transfers, np.int64)
    tables = fetch.Tables(np.zeros((1, 2), np.uint64), np.zeros((64, 1), np.int32), zeros, zeros)
    _, [shares] = run_fetch(tables, zeros, fetch.Fields([128]), received)

    [entries] = arrays_sent(received["b", "a"], "fetch/entries")
    words = entries.view(np.uint64)
    grid = words.reshape(2, 8, 8, transfers)
    rectangles = grid[:, 1:, 1:] ^ grid[:, 1:, :1] ^ grid[:, :1, 1:] ^ grid[:, :1, :1]
    for seen in (words, rectangles, grid[0] ^ grid[1], shares):
        assert len(np.unique(seen)) == seen.size
        assert abs(np.unpackbits(np.ascontiguousarray(seen).view(np.uint8)).mean() - 0.5) < 0.02
