"""Choosing the features to keep."""

from collections.abc import Sequence

import numpy as np

from jobs.spec import Screening
from workers.protocols.binning.bins import MISSING, Floats
from workers.protocols.binning.pool import Pool
from workers.protocols.binning.tally import Tally

# Each party's part of a correlation is added in these units, and the sum then rounded to fewer
# digits, so that how the rows are split between parties does not show in it.
_UNITS = 2.0**52
_DIGITS = 10
_BLOCK_CELLS = 1 << 21


def find_rejections(
    pool: Pool, rules: Screening, tallies: Sequence[Tally], ivs: Sequence[float | None]
) -> list[str | None]:
    """Why each feature is rejected, or None if it is kept."""
    reasons = [_own_fault(rules, tally, iv) for tally, iv in zip(tallies, ivs, strict=True)]
    ranked = sorted(
        (index for index, reason in enumerate(reasons) if reason is None),
        key=lambda index: -round(ivs[index] or 0, _DIGITS),
    )
    if rules.max_corr is not None:
        strengths = np.abs(pool_correlations(pool, [tallies[index] for index in ranked]))
        kept: list[int] = []
        for place, index in enumerate(ranked):
            rivals = np.flatnonzero(strengths[place, kept] > rules.max_corr)
            if len(rivals):
                rival = kept[rivals[0]]
                name, strength = tallies[ranked[rival]].bins.name, strengths[place, rival]
                reasons[index] = f"max_corr: correlation of {strength:.3f} with {name}"
            else:
                kept.append(place)
        ranked = [ranked[place] for place in kept]
    for index in ranked[rules.top or len(ranked) :]:
        reasons[index] = f"top: not among the {rules.top} highest IVs"
    return reasons


def _own_fault(rules: Screening, tally: Tally, iv: float | None) -> str | None:
    missing = tally.pooled[MISSING - tally.bins.numbers.start].sum()
    if rules.max_missing is not None and missing / max(tally.pooled.sum(), 1) > rules.max_missing:
        return f"max_missing: missing in over {rules.max_missing:g} of rows"
    if iv is not None and iv < rules.min_iv:
        return f"min_iv: IV below {rules.min_iv:g}"
    return None


def pool_correlations(pool: Pool, tallies: Sequence[Tally]) -> Floats:
    """Pearson's correlation of every two WOE columns over all parties' rows.

    Inputs: each party gives the sums of products of its own columns, which are standardised by
        means and deviations that everyone knows from the bins.
    Learns: everyone gets the correlations, and no single party's part of them.
    Follows: see `masked_sum`.
    """
    scores = [_standard_scores(tally) for tally in tallies]
    products = np.zeros((len(tallies), len(tallies)))
    step = _BLOCK_CELLS // max(len(tallies), 1)
    for start in range(0, len(tallies[0].codes) if tallies else 0, step):
        block = np.array(
            [
                tally.bins.look_up(score, tally.codes[start : start + step])
                for tally, score in zip(tallies, scores, strict=True)
            ]
        )
        products += block @ block.T
    lower = np.tril_indices(len(tallies), -1)
    sums = pool.add("binning/correlations", np.rint(products[lower] * _UNITS).astype(np.int64))
    correlations = np.zeros_like(products)
    correlations[lower] = np.round(sums / _UNITS, _DIGITS)
    return correlations + correlations.T


def _standard_scores(tally: Tally) -> Floats:
    """Each bin's WOE, shifted and scaled so that the pooled column has mean 0 and length 1."""
    woe, rows = tally.bins.woe_table(), tally.pooled.sum(axis=1)
    if np.ptp(woe[rows > 0]) < 10.0**-_DIGITS:
        return np.zeros_like(woe)
    centred = woe - np.average(woe, weights=rows)
    scores: Floats = centred / np.sqrt(rows @ centred**2)
    return scores
