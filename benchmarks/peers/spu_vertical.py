"""Events in given bins of 50 aligned columns, by either engine of SecretFlow's vertical WOE."""

import numpy as np
from heu import numpy as encrypted
from heu import phe

from benchmarks.peers.spu_pair import SETTINGS, Program, timed

BINS = 10


def by_cheetah(labels: np.ndarray, members: np.ndarray) -> np.ndarray:
    shapes = labels.shape, members.shape
    program = Program(lambda y, x: y @ x, *shapes, experimental_enable_colocated_optimization=True)
    return timed(
        lambda: program(program.share(labels, owner_rank=0), program.share(members, owner_rank=1))
    )


def by_heu(labels: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Okamoto-Uchiyama at 2048 bits. Both parties' work is done here, and nothing is sent."""
    keys, everyone = encrypted.setup(phe.SchemaType.OU, 2048), np.ones(len(labels), np.int8)

    def count() -> np.ndarray:
        plain = keys.array(labels[:, None], phe.IntegerEncoderParams(scale=1))
        hidden = keys.encryptor().encrypt(plain)
        sums = keys.evaluator().feature_wise_bucket_sum(hidden, everyone, bins, BINS, False)
        return keys.decryptor().decrypt(sums).to_numpy(phe.IntegerEncoder(phe.SchemaType.OU, 1))

    return timed(count).ravel()


def main() -> None:
    rng, rows = np.random.default_rng(0), SETTINGS["rows"]
    labels = rng.integers(2, size=rows, dtype=np.int32)
    bins = rng.integers(BINS, size=(rows, 50), dtype=np.int8)
    members = np.eye(BINS, dtype=np.int32)[bins].reshape(rows, -1)
    events = by_heu(labels, bins) if SETTINGS.get("heu") else by_cheetah(labels, members)
    np.testing.assert_array_equal(events, members[labels == 1].sum(axis=0))


if __name__ == "__main__":
    main()
