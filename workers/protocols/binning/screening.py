"""Choosing the features to keep."""

from collections.abc import Sequence

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import TOO_MANY_PAIRS
from fedwarren.jobs.spec.bin_fields import Screening
from fedwarren.jobs.spec.fields import MAX_PARTIES
from fedwarren.workers.mpc.parameters import CORRELATION_UNITS, IV_DIGITS, MOST_CORRELATED
from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.mpc.prg import Bits
from fedwarren.workers.protocols.binning.bins import Floats
from fedwarren.workers.protocols.binning.counted_bins import CountedBins
from fedwarren.workers.protocols.guard import Guard

# A correlation must pass the limit by more than the parties' rounding can add up to, so that a
# copy of a feature is not above `max_corr: 1`.
_MARGIN = MAX_PARTIES
_BLOCK_CELLS = 1 << 21
# As many as one job has attempts.
_EXACT_COMPARISONS = 3
# Where the ledger tallies them. No column's key has a capital.
_COMPARISONS = "MAX_CORR"


def must_round_correlations(guard: Guard, rules: Screening) -> bool:
    """Whether the dataset has had its exact comparisons with `max_corr`. If not, spend one.

    Each shows one bit of a correlation, and ten would give the exact count in a pair of bins. No
    job can pass as a repeat, since the asker may shift the limit unseen, with its own table.
    """
    if rules.max_corr is None or guard.floor == 1:
        return False
    ledger, key = guard.boundaries, _COMPARISONS
    while (spent := len(ledger.read("", [key])[key])) < _EXACT_COMPARISONS:
        if not ledger.extend("", {key: spent}, {key: [(rules.max_corr, "")]}):
            return False
    return True


def find_rejections(
    pool: Pool,
    rules: Screening,
    tallies: Sequence[CountedBins],
    ivs: Sequence[float | None],
    is_rounded: bool = False,
) -> list[str | None]:
    """Why each feature is rejected, or None if it is kept."""
    reasons = [_own_fault(rules, tally, iv) for tally, iv in zip(tallies, ivs, strict=True)]
    ranked = sorted(
        (index for index, reason in enumerate(reasons) if reason is None),
        key=lambda index: -round(ivs[index] or 0, IV_DIGITS),
    )
    if rules.max_corr is not None:
        if len(ranked) > MOST_CORRELATED:
            raise FedwarrenError(TOO_MANY_PAIRS)
        compared = [tallies[index] for index in ranked]
        is_alike = find_correlated(pool, compared, rules.max_corr, is_rounded)
        kept: list[int] = []
        for place, index in enumerate(ranked):
            rivals = np.flatnonzero(is_alike[place, kept])
            if len(rivals):
                rival = tallies[ranked[kept[rivals[0]]]].bins.name
                reasons[index] = f"max_corr: correlation above {rules.max_corr:g} with {rival}"
            else:
                kept.append(place)
        ranked = [ranked[place] for place in kept]
    for index in ranked[rules.top or len(ranked) :]:
        reasons[index] = f"top: not among the {rules.top} highest IVs"
    return reasons


def _own_fault(rules: Screening, tally: CountedBins, iv: float | None) -> str | None:
    missing = tally.missing_rows
    if rules.max_missing is not None and missing / max(tally.pooled.sum(), 1) > rules.max_missing:
        return f"max_missing: missing in over {rules.max_missing:g} of rows"
    if iv is not None and iv < rules.min_iv:
        return f"min_iv: IV below {rules.min_iv:g}"
    return None


def find_correlated(
    pool: Pool, tallies: Sequence[CountedBins], limit: float, is_rounded: bool
) -> Bits:
    """Whether each WOE column is correlated above the limit, either way, with each earlier one.

    A correlation itself would be too much to show. With the bins' counts, its digits spell out how
    many rows share each pair of bins, however few.

    Inputs: each party gives its own part of each Pearson correlation, with every row in the bin
        in which it was counted, and rounded if `must_round_correlations` says so.
    Learns: everyone gets the answers, but no correlation or sign.
    Follows: see `Pool.share_reaches`.
    """
    lower = np.tril_indices(len(tallies), -1)
    scores = [_standard_scores(tally) for tally in tallies]
    products = _own_products(tallies, scores)
    if is_rounded and tallies and len(tallies[0].codes):
        products = _rounded(products, tallies, scores)
    own = np.rint(products[lower] * CORRELATION_UNITS).astype(np.int64)
    above = round(limit * CORRELATION_UNITS) + _MARGIN
    shares = pool.share_reaches(
        "binning/correlated", np.stack([own, -own]), above, 2 * CORRELATION_UNITS
    )
    is_alike = np.zeros((len(tallies), len(tallies)), np.bool_)
    either = None if shares is None else shares[0] ^ shares[1]
    is_alike[lower] = pool.open("binning/correlated", either, own.shape)
    return is_alike


def _own_products(tallies: Sequence[CountedBins], scores: Sequence[Floats]) -> Floats:
    """The sums of products of this party's standardised WOE columns."""
    products = np.zeros((len(tallies), len(tallies)))
    step = _BLOCK_CELLS // max(len(tallies), 1)
    for start in range(0, len(tallies[0].codes) if tallies else 0, step):
        block = np.array(
            [
                tally.bins.look_up(score, tally.counted_codes[start : start + step])
                for tally, score in zip(tallies, scores, strict=True)
            ]
        )
        products += block @ block.T
    return products


def _rounded(products: Floats, tallies: Sequence[CountedBins], scores: Sequence[Floats]) -> Floats:
    """Round to the most that the floor of people could add by changing their bins.

    Only the covariance is rounded, as the rest follows from the bins' counts. For two columns of
    two bins, that rounds the count in a pair of bins in the same way whatever their WOE.
    """
    held = [(tally.own.sum(axis=1), score) for tally, score in zip(tallies, scores, strict=True)]
    sums = np.array([rows @ score for rows, score in held])
    spans = np.array([np.ptp(score[rows > 0]) for rows, score in held])
    by_chance = np.outer(sums, sums) / len(tallies[0].codes)
    covariances = products - by_chance
    steps = tallies[0].floor_rows * np.outer(spans, spans)
    # The slack settles a tie, which would otherwise go by the last digits of the WOE.
    whole = np.floor(np.abs(covariances) / np.where(steps > 0, steps, 1) + 0.5 + 1e-6)
    deviations = np.sqrt(np.maximum(np.diag(covariances), 0))
    sizes = np.minimum(whole * steps, np.outer(deviations, deviations))
    rounded: Floats = by_chance + np.sign(covariances) * sizes
    return rounded


def _standard_scores(tally: CountedBins) -> Floats:
    """Each bin's WOE, shifted and scaled so that the pooled column has mean 0 and length 1."""
    woe, rows = tally.bins.woe_table(), tally.pooled.sum(axis=1)
    if np.ptp(woe[rows > 0]) < 10.0**-IV_DIGITS:
        return np.zeros_like(woe)
    centred = woe - np.average(woe, weights=rows)
    scores: Floats = centred / np.sqrt(rows @ centred**2)
    return scores
