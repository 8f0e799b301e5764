"""KNN's vote on SPU, with k=5 and 32-bit distances, from columns that are aligned and in memory."""

import math

import jax.numpy as jnp
import numpy as np

from benchmarks.peers.spu_pair import SETTINGS, Program, at_both, timed

K, UNIT = 5, 2**20
# Closeness is minus the distance. These lie below any real one, and leave room to subtract.
TAKEN, FILLER = -(2**30), 2 - 2**30


def knock_out(closeness: jnp.ndarray) -> tuple[jnp.ndarray, list[jnp.ndarray]]:
    """Each query's K greatest values, and a 0/1 vector for the place of each."""
    places, values, markers = jnp.arange(closeness.shape[1]), [], []
    for _ in range(K):
        is_best = jnp.argmax(closeness, axis=1, keepdims=True) == places
        best = is_best * closeness
        values.append(best.sum(axis=1))
        markers.append(is_best.astype(jnp.int32))
        closeness += markers[-1] * TAKEN - best
    return jnp.stack(values, axis=1), markers


def vote(first: jnp.ndarray, second: jnp.ndarray) -> jnp.ndarray:
    """Finding the best groups first is far faster under Cheetah than SPU's own `top_k`."""
    queries, rows = first.shape
    size = math.isqrt(rows // K)
    filler = jnp.full((queries, -rows % size), FILLER)
    groups = jnp.hstack([first + second, filler]).reshape(queries, -1, size)
    # SPU 0.9.5 crashes if these products are made as one.
    best = [marker[:, None] @ groups for marker in knock_out(groups.max(axis=2))[1]]
    nearest, _ = knock_out(jnp.concatenate(best, axis=2)[:, 0])
    return (nearest & 1).sum(axis=1)


def main() -> None:
    rng, shape = np.random.default_rng(0), (SETTINGS["queries"], SETTINGS["rows"])
    queries, train = (rng.standard_normal((2, count, 10)) for count in shape)
    labels = (train.sum(axis=(0, 2)) > rng.standard_normal(shape[1])).astype(np.int32)
    program = Program(vote, shape, shape, cheetah_2pc_config={"disable_matmul_pack": True})

    def distances(party: int) -> np.ndarray:
        asked, held = queries[party], train[party]
        return np.add.outer((asked**2).sum(axis=1), (held**2).sum(axis=1)) - 2 * asked @ held.T

    def shares(party: int) -> object:
        # The label is the lowest bit of the first party's numbers.
        units = np.rint(distances(party) * UNIT).astype(np.int32)
        return program.share(labels * (party == 0) - 2 * units)

    votes = timed(lambda: program(*at_both(shares, range(2))))
    nearest = np.argsort(distances(0) + distances(1))[:, :K]
    np.testing.assert_array_equal(votes, labels[nearest].sum(axis=1))


if __name__ == "__main__":
    main()
