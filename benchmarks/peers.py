"""Our whole jobs beside SecretFlow's SPU and plain pandas, in one run, with answers checked."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import cases
from benchmarks.harness import measure, print_row, private_broker

ROWS = 100_000


class Peers:
    def __init__(self, folder: Path, repeat: int) -> None:
        self._folder, self._repeat = folder, repeat

    def run(self, script: str, *arguments: object) -> dict[str, Any]:
        """A peer's last line of output. It exits with an error if its answer is wrong."""
        command = ["uv", "run", "--quiet", str(self._folder / script), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return json.loads(done.stdout.splitlines()[-1])

    def median(self, figure: str, script: str, *arguments: object) -> float:
        return statistics.median(self.run(script, *arguments)[figure] for _ in range(self._repeat))


def report(job: str, ours: str, peer: str, theirs: str, ratio: float, target: float) -> None:
    print_row(
        [
            job,
            ours,
            peer,
            theirs,
            f"{ratio:.2f}",
            f"{target:.2g}",
            "yes" if ratio >= target else "NO",
        ]
    )


def knn(peers: Peers, broker: str, repeat: int) -> None:
    speeds = {
        protocol: peers.median(
            "pairs_per_second", "spu_knn.py", "--queries", 50, "--protocol", protocol
        )
        for protocol in ("cheetah", "semi2k")
    }
    for queries, targets in ((1000, {"cheetah": 50, "semi2k": 5}), (200, {"cheetah": 15})):
        seconds = measure(cases.knn(ROWS, queries), broker, repeat).seconds
        speed = ROWS * queries / seconds
        for protocol, target in targets.items():
            ours, theirs = f"{seconds:.1f} s, {speed / 1e6:.2f}M pairs/s", speeds[protocol]
            job, peer = f"KNN, {queries:,} queries", f"SPU {protocol}"
            report(job, ours, peer, f"{theirs / 1e6:.3f}M pairs/s", speed / theirs, target)


def race(job: str, ours: float, peer: str, theirs: float, target: float) -> None:
    report(job, f"{ours:.2f} s", peer, f"{theirs:.2f} s", theirs / ours, target)


def alignment(peers: Peers, broker: str, repeat: int) -> None:
    ours = measure(cases.alignment(1_000_000, 1_000_000), broker, repeat).seconds
    race("Alignment", ours, "SPU RR22", peers.median("seconds", "spu_psi.py"), 2)


def binning(peers: Peers, broker: str, repeat: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        peers.run("pooled.py", "make", folder, "--rows", 1_000_000)
        files = {party: Path(folder, f"{party}.parquet") for party in "ab"}
        case = cases.binning_of({party: pd.read_parquet(path) for party, path in files.items()})
        case.files = {party: {"rows": path} for party, path in files.items()}
        ours = measure(case, broker, repeat)
        pooled = peers.median("seconds", "pooled.py", "binning", *files.values(), "--out", folder)
    race("Binning", ours.seconds, "pandas, no privacy", pooled, 2)
    search = peers.median("seconds", "spu_binning.py")
    race("Its `search` phase", ours.phase("search"), "SPU cheetah", search, 2)


def vertical(peers: Peers, broker: str, repeat: int) -> None:
    ours = measure(cases.vertical_binning(ROWS), broker, repeat).seconds
    for engine, name in {"spu": "SPU cheetah", "heu": "HEU"}.items():
        theirs = peers.median("seconds", "spu_vertical.py", "--engine", engine)
        race("Vertical binning", ours, name, theirs, 3)


def small(peers: Peers, broker: str, repeat: int) -> None:
    def importing() -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import pandas"], check=True)
        return time.perf_counter() - start

    for name, case in {
        "Binning, 500 rows": cases.binning(500),
        "Alignment, 500 rows": cases.alignment(500, 500),
        "KNN, 500 rows, 100 queries": cases.knn(500, 100),
        "KNN, 500 rows, 500 queries": cases.knn(500, 500),
    }.items():
        ours = measure(case, broker, repeat).seconds
        race(name, ours, "`import pandas`", statistics.median(importing() for _ in range(5)), 1 / 3)


def main() -> None:
    groups = {group.__name__: group for group in (knn, alignment, binning, vertical, small)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of the peers' scripts")
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument("--repeat", type=int, default=3, help="runs of each, for the median")
    options = parser.parse_args()
    with private_broker() as broker:
        print_row(
            ["Job", "Ours", "Peer", "Theirs", "Times as fast", "Target", "Met"], is_header=True
        )
        for name in options.only:
            groups[name](Peers(options.folder.resolve(), options.repeat), broker, options.repeat)


if __name__ == "__main__":
    main()
