import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from fedwarren.workers.mpc import fetch, ring
from fedwarren.workers.mpc.fields import Fields
from fedwarren.workers.mpc.ot import Session
from tests.mpc.numbers import joined, to_words
from tests.support.messages import arrays_sent
from tests.support.parties import run_pair


def run_fetch(layout, entries, rows, fields, received=None):
    def play(channel):
        session = Session.on(channel)
        if channel.is_first:
            return fetch.respond(session, layout, entries, fields)
        return fetch.collect(session, layout, fetch.request(session, layout, rows), fields)

    return run_pair(play, received, resume=received is None)


def some_rows(layout, tables, rng):
    """The first and last rows and others, each in one of its buckets. Some buckets stay empty."""
    named = np.full((tables, layout.buckets), -1)
    for table in named:
        rows = np.unique([0, layout.rows - 1, *rng.integers(layout.rows, size=layout.buckets)])
        table[layout.buckets_of(rows)[np.arange(len(rows)), rng.integers(3, size=len(rows))]] = rows
    return named


@given(
    st.sampled_from([1, 2, 5, 16, 17, 100, 5000]),
    st.sampled_from([3, 6, 48, 99]),
    st.integers(1, 20),
    st.lists(st.sampled_from([1, 3, 24, 39, 64, 65, 96, 140]), min_size=1, max_size=3),
    st.integers(0, 2**32),
)
@example(100_000, 621, 2, [39, 96], 0)
def test_both_get_shares_of_each_field_of_each_named_row(rows, buckets, tables, widths, seed):
    rng, layout, fields = np.random.default_rng(seed), fetch.Layout(rows, buckets), Fields(widths)
    values = [
        [0, (1 << width) - 1] + [int.from_bytes(rng.bytes(20)) % (1 << width) for _ in range(28)]
        for width in widths
    ]
    kinds = fields.pack(
        [to_words(v, ring.words_for(w)) for v, w in zip(values, widths, strict=True)]
    )
    kind_of, named = rng.integers(30, size=(tables, rows)), some_rows(layout, tables, rng)

    sent, got = run_fetch(layout, kinds[kind_of], named, fields)
    for field, width in enumerate(widths):
        expected = [
            values[field][kind_of[table, row]] if row >= 0 else 0
            for (table, _), row in np.ndenumerate(named)
        ]
        shares = [own[field].reshape(named.size, -1) for own in (sent, got)]
        assert joined(shares, width) == expected


def test_equal_entries_stay_uniform_after_the_receiver_takes_off_all_that_it_can(monkeypatch):
    layout, received, seen = fetch.Layout(3000, 300), {}, []
    named = some_rows(layout, 8, np.random.default_rng(0))
    monkeypatch.setattr(fetch, "pick", lambda message, _, __, pads, *___: seen.append(pads))
    shares, _ = run_fetch(layout, np.zeros((8, 3000, 1), np.uint64), named, Fields([64]), received)

    [message], [pads] = arrays_sent(received["b", "a"], "fetch/entries"), seen
    assert message.size == 8 * 3000  # each table goes once
    for words in (message, message - pads.ravel(), shares[0]):
        assert len(np.unique(words)) == words.size
        assert abs(np.unpackbits(np.ascontiguousarray(words).view(np.uint8)).mean() - 0.5) < 0.01


@given(st.integers(2, 200), st.integers(1, 40), st.integers(0, 2**32))
def test_with_every_row_in_every_bucket_any_rows_can_be_fetched(rows, buckets, seed):
    rng, buckets = np.random.default_rng(seed), min(buckets, rows)
    entries = rng.integers(0, 2**64, (3, rows, 9), np.uint64)
    named = np.argsort(rng.random((3, rows)))[:, :buckets]
    layout = fetch.Layout(rows, buckets, choices=buckets)
    shares = [np.dstack(own) for own in run_fetch(layout, entries, named, Fields([64] * 9))]
    assert np.array_equal(sum(shares), np.take_along_axis(entries, named[..., None], axis=1))
