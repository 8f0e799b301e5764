"""Exact deciles of two parties' columns on SPU, by bisecting the 64 bits of all cuts together."""

import numpy as np

from benchmarks.peers.spu_pair import SETTINGS, Program, at_both, timed


def main() -> None:
    rng, rows = np.random.default_rng(0), SETTINGS["rows"]
    # No value is negative, so floats are in the order of their bits.
    tables = [
        np.vstack([rng.lognormal(mean, 1, (10, rows)), rng.poisson(3 + mean, (10, rows))])
        for mean in (0, 0.5)
    ]
    ranks = (np.arange(1, 10) * (2 * rows - 1) // 10).astype(np.int32)
    program = Program(lambda first, second: first + second <= ranks, (20, 9), (20, 9))

    def search() -> np.ndarray:
        sorted_tables, cuts = at_both(np.sort, tables), np.zeros((20, 9), np.int64)

        def share_counts(table: np.ndarray, probes: np.ndarray) -> object:
            below = list(map(np.searchsorted, table.view(np.int64), probes))
            return program.share(np.array(below, np.int32))

        for bit in range(62, -1, -1):
            probes = cuts + (1 << bit)
            is_low_enough = program(*(share_counts(table, probes) for table in sorted_tables))
            cuts = np.where(is_low_enough, probes, cuts)
        return cuts.view(np.float64)

    np.testing.assert_array_equal(timed(search), np.sort(np.hstack(tables))[:, ranks])


if __name__ == "__main__":
    main()
