import numpy as np
import pytest
from scipy import stats

from fedwarren.workers.mpc import histogram
from fedwarren.workers.mpc.histogram import count_marked, offer_bins
from fedwarren.workers.mpc.noise import two_sided_geometric
from fedwarren.workers.mpc.ot import Session
from tests.support.parties import run_pair


def shares_of(marks, bins, sizes):
    def play(channel):
        session = Session.on(channel)
        if channel.is_first:
            return count_marked(session, marks, sizes, lambda _: None)
        return offer_bins(session, bins, sizes, lambda _: None)

    return run_pair(play)


@pytest.mark.parametrize(
    ("rows", "sizes"),
    [(1, [2]), (126, [1]), (127, [1, 33, 1]), (1008, [3, 600, 1, 2]), (2500, [11] * 60)],
)
@pytest.mark.parametrize("is_lopsided", [False, True])
def test_the_shares_add_up_to_the_marked_rows_in_each_bin(monkeypatch, rows, sizes, is_lopsided):
    monkeypatch.setattr(histogram, "MOST_OTS_AHEAD", 150_000)  # two messages to a span
    rng = np.random.default_rng(rows)
    marks = rng.random(rows) < (1 if is_lopsided else 0.4)
    bins = [rng.integers(0, 1 if is_lopsided else size, rows) for size in sizes]
    for first, second, column, size in zip(
        *shares_of(marks, bins, sizes), bins, sizes, strict=True
    ):
        assert (first + second).tolist() == np.bincount(column[marks], minlength=size).tolist()


def test_full_batches_in_both_halves_of_a_byte_do_not_disturb_each_other():
    sizes, bins = [17, 2], [np.zeros(300, int)] * 2  # counters 0 and 16
    for first, second in zip(*shares_of(np.ones(300, bool), bins, sizes), strict=True):
        assert (first + second).tolist() == [300] + [0] * (len(first) - 1)


def test_a_share_of_an_empty_bin_is_uniform():
    for [shares] in shares_of(np.zeros(50, bool), [np.zeros(50, int)], [2000]):
        assert stats.kstest(shares / 2**32, "uniform").pvalue > 1e-9


def test_noise_has_the_two_sided_geometric_law():
    draws = two_sided_geometric(200_000, 2)
    law = np.diff([0, *stats.dlaplace(1 / 2).cdf(np.arange(-14, 14)), 1])
    seen = np.bincount(draws.clip(-14, 14) + 14)
    assert stats.chisquare(seen, law * len(draws)).pvalue > 1e-9
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 0.015
