"""The exact search: nominate, fetch, keep the k smallest, and certify that none was missed."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import zip_longest

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.knn import TOO_FAR
from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.mpc import ring
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.mpc.compare import is_negative
from fedwarren.workers.mpc.fetch import Layout
from fedwarren.workers.mpc.gates import open_bits
from fedwarren.workers.mpc.lanes import run_lanes
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import CANDIDATE_WORDS, LANES, LANES_FROM
from fedwarren.workers.mpc.prg import Bits, Words
from fedwarren.workers.mpc.sharing import share_to_pair
from fedwarren.workers.mpc.smallest import keep_smallest
from fedwarren.workers.protocols.knn import candidates
from fedwarren.workers.protocols.knn.distances import blocks, partial_distances
from fedwarren.workers.protocols.knn.features import Rows, Space
from fedwarren.workers.protocols.knn.passes import Pass, plan_passes
from fedwarren.workers.protocols.knn.tally import Tally

# The share of a pass that goes to fetching, for the progress bar.
_FETCHING = 0.7


def search_exact(
    parties: Parties, job: KnnJob, space: Space, tally: Tally, progress: Callable[[float], None]
) -> list[int]:
    """Find each query's neighbours in the pooled table, and hand shares of them to the tally.

    Inputs: each party gives its columns, and the label party its labels, through the tally.
    Learns: everyone learns which queries needed another pass, and gets how many went into each.
        The label party learns what the tally opens. It and the first other party compute on
        everyone's shares, so with three or more parties those two must not collude.
    Follows: the steps of CN114358311A (claims 3, 7, 8 and 9) with the transform replaced by
        secret sharing. The certificate is the stopping rule of Fagin, Lotem and Naor (2001).
    """
    rows, total = len(space.train), len(space.queries)
    done = np.zeros(total)

    def mark(queries: Rows, share: float) -> None:
        done[queries] = np.maximum(done[queries], share)
        progress(float(done.mean()))

    def search(queries: Rows, lane: Parties) -> list[int]:
        return _LaneSearch(lane, job, space, tally).run(queries, mark)

    lanes = np.array_split(np.arange(total), LANES if rows * total >= LANES_FROM else 1)
    return add_passes(run_lanes(parties, [partial(search, queries) for queries in lanes]))


def add_passes(counts: Iterable[list[int]]) -> list[int]:
    """How many queries went into each pass, from the counts of several searches."""
    return [sum(level) for level in zip_longest(*counts, fillvalue=0)]


class _LaneSearch:
    """One lane of `search_exact`, which has its Inputs, Learns and Follows."""

    def __init__(self, parties: Parties, job: KnnJob, space: Space, tally: Tally) -> None:
        self._parties, self._job, self._space, self._tally = parties, job, space, tally
        others = [name for name in parties.names if name != job.label_party]
        self._pair, self._bystanders = (job.label_party, others[0]), others[1:]

    def run(self, pending: Rows, mark: Callable[[Rows, float], None]) -> list[int]:
        rows, entered = len(self._space.train), []
        for knn_pass in plan_passes(self._job, rows, len(self._space.queries)):
            if not len(pending):
                break
            entered.append(len(pending))
            layout = Layout(rows, knn_pass.buckets) if knn_pass.buckets else None
            fields, words = candidates.record_shape(knn_pass, self._tally.labels)
            most = max(1, CANDIDATE_WORDS // (knn_pass.candidates * fields * words))
            left = []
            for batch in np.array_split(pending, -(-len(pending) // most)):
                shares = np.empty((len(batch), knn_pass.candidates + 1, fields, words), np.uint64)
                for block in blocks(len(batch), rows):
                    if (found := self._gather(knn_pass, layout, batch[block])) is not None:
                        shares[block] = found
                    mark(batch[block], _FETCHING)
                certified = self._settle(knn_pass, batch, shares)
                mark(batch[certified], 1)
                left.append(batch[~certified])
            pending = np.concatenate(left)
        if len(pending):
            raise FedwarrenError(TOO_FAR)
        return entered

    def _gather(self, knn_pass: Pass, layout: Layout | None, queries: Rows) -> Words | None:
        """The pair's shares of each query's candidates, with its bound as one more, last."""
        distances = partial_distances(self._space, queries, knn_pass.fraction_bits)
        if self._space.scaled and not self._job.opens_neighbours:
            # The order is the same without our least distance, and more queries fit a narrow key.
            least = distances.min(axis=2, keepdims=True)
            distances -= np.where(least < 2.0 ** (64 + knn_pass.fraction_bits), least, 0)
        labels = self._tally.labels
        if layout is None:
            found = candidates.all_rows(self._parties, knn_pass, labels, distances)
        else:
            found = candidates.nominated_rows(self._parties, knn_pass, labels, distances, layout)
        bounds = np.zeros_like(found.records[:, :1])
        bounds[:, 0, 0] = found.bounds
        shares = np.concatenate([found.records, bounds], axis=1)
        return share_to_pair(self._parties, self._pair, "knn/candidates", shares)

    def _settle(self, knn_pass: Pass, queries: Rows, shares: Words) -> Bits:
        """Tally the queries whose k-th candidate is below the bound, and say which they were."""
        name, channels = self._parties.name, self._parties.channels
        if name in self._bystanders:
            return (
                channels[self._pair[0]]
                .receive("knn/certified", np.uint8, queries.shape)
                .astype(bool)
            )
        session = Session.on(channels[self._pair[name == self._pair[0]]])
        k, label_bits = max(self._job.k), self._tally.labels.bits
        # The certificate needs the k-th nearest to come last.
        cuts, riders = [k - 1, *self._tally.cuts], [label_bits] if label_bits else []
        nearest = keep_smallest(session, shares[:, :-1], k, knn_pass.key_bits, riders, cuts)
        margin = ring.subtract(nearest[:, -1, 0], shares[:, -1, 0])
        certified = open_bits(session.channel, is_negative(session, margin, knn_pass.key_bits))
        if name == self._pair[0]:
            for bystander in self._bystanders:
                channels[bystander].send("knn/certified", certified.view(np.uint8))
        if certified.any():
            self._tally.open(session, knn_pass, queries[certified], nearest[certified])
        return certified
