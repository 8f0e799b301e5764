"""An alignment that later jobs use again, for as long as no party's ids change.

A party keeps no id: only a digest of all that it offered, and a bit for each in their order as
text. So the order of a table's rows, and its other columns, make no difference.
"""

import hashlib
from collections.abc import Sequence

import msgpack
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fedwarren.workers.arrays import from_numpy, text_buffers
from fedwarren.workers.mpc.leading_pair import is_unanimous
from fedwarren.workers.mpc.parameters import PROTOCOL_VERSION
from fedwarren.workers.protocols.alignment import align
from fedwarren.workers.protocols.alignment.text_order import text_order
from fedwarren.workers.protocols.alignment.unicode import rules_digest
from fedwarren.workers.protocols.dataset import column_key
from fedwarren.workers.protocols.steps import Context

KEPT_DISCLOSED = (
    "Every party learned whether all parties' ids were the same as at their last alignment of "
    "these tables. The comparison did not show whose had changed."
)


class KeptAlignment:
    """Aligns the labelled people of a dataset. Every party calls `look_back`, and then `rows`.

    One alignment is kept for each *question*: the parties, the label party, the dataset, its id
    and its label. So a job can compare a party's ids only with those that it last offered to the
    same parties for the same purpose, and never with a list of the asker's.
    """

    def __init__(
        self,
        context: Context,
        dataset: str,
        id_columns: Sequence[str],
        label_party: str,
        label: str,
        ids: pa.LargeStringArray,
    ) -> None:
        self._parties, self._store = context.parties, context.alignments
        self._dataset, self._leader, self._ids = dataset, label_party, ids
        columns = list(map(column_key, [label, *id_columns]))
        self._question = _digest([self._parties.names, label_party, dataset, columns])
        self._order = text_order(ids)
        rules = PROTOCOL_VERSION, context.datasets[dataset].id_format, rules_digest()
        self._basis = _digest([*rules, len(ids)], *text_buffers(ids.take(from_numpy(self._order))))
        self._common: bytes | None = None

    def look_back(self) -> None:
        """Find out whether the last alignment still holds.

        Inputs: each party gives the name of the attempt that made its kept alignment, if it has one
            and offers the same ids as then. No digest of ids takes part.
        Learns: everyone learns whether all gave the same name. If not, a party may have changed
            its ids, or may have forgotten the alignment: nobody learns which, or who.
        Follows: see `is_unanimous`.
        """
        kept = self._store and self._store.recall(self._question, self._basis)
        maker, common = kept or (None, None)
        if is_unanimous(self._parties, self._leader, "align/unchanged", maker):
            self._common = common

    def rows(self) -> NDArray[np.int64]:
        """What `align` gives. Inputs, Learns and Follows are its own, if it has to run."""
        if self._common is not None:
            bits = np.unpackbits(np.frombuffer(self._common, np.uint8), count=len(self._ids))
            return self._order[bits.view(np.bool_)]
        rows = align(self._parties, self._ids, self._leader)
        if self._store:
            is_common = np.zeros(len(self._ids), np.bool_)
            is_common[rows] = True
            common = np.packbits(is_common[self._order]).tobytes()
            self._store.keep(self._question, self._dataset, self._basis, common)
        return rows


def _digest(fields: list[object], *arrays: NDArray[np.generic]) -> bytes:
    hasher = hashlib.sha256(msgpack.packb(fields))
    for array in arrays:
        hasher.update(array.data)
    return hasher.digest()
