"""Our whole jobs beside SecretFlow's SPU and plain pandas, in one run, with answers checked."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks import cases
from benchmarks.cases import Case
from benchmarks.harness import Timing, measure, print_row, private_broker, store
from benchmarks.peers.pooled import seconds_to_bin
from benchmarks.slow_link import SlowLink
from tests.support.ports import reserved_port

ROWS, MILLION = 100_000, 1_000_000
SPU = ["spu==0.9.5", "jax==0.4.34", "jaxlib==0.4.34", "numpy==1.26.4", "sf-heu==0.5.2b0"]
# With fewer, SPU's set-up would weigh on its rate.
SPU_QUERIES = 50


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float = 0


@dataclass(frozen=True)
class Race:
    broker: str
    repeat: int
    on_line: bool

    def ours(self, case: Case) -> Timing:
        return measure(case, self.broker, self.repeat, on_line=self.on_line)

    def spu(self, script: str, **settings: object) -> Cost:
        runs = [self._run_spu(script, settings) for _ in range(self.repeat)]
        return Cost(statistics.median(run.seconds for run in runs), runs[0].megabytes)

    def _run_spu(self, script: str, settings: dict[str, object]) -> Cost:
        """A script fails if its answer is wrong. On the line, the proxies count its bytes."""
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            lines = []
            if self.on_line:
                first, second = (f"127.0.0.1:{stack.enter_context(reserved_port())}" for _ in "ab")
                lines = [stack.enter_context(SlowLink(f"tcp://{at}")) for at in (first, second)]
                to_first, to_second = (line.url.removeprefix("tcp://") for line in lines)
                settings = settings | {"addresses": [[first, to_second], [to_first, second]]}
            command = ["uv", "run", "--isolated", "--no-project", "--python=3.11"]
            command += [f"--with={package}" for package in SPU]
            command += ["python", "-m", f"benchmarks.peers.{script}", json.dumps(settings)]
            paths = {"PYTHONPATH": str(Path(__file__).parents[2]), "TMPDIR": folder}
            done = subprocess.run(command, cwd=folder, env=os.environ | paths, capture_output=True)
            if done.returncode:
                raise RuntimeError(done.stderr.decode())
            cost = json.loads(Path(folder, "cost.json").read_text())
        return Cost(cost["seconds"], (sum(line.bytes for line in lines) or cost["bytes"]) / 1e6)


def show(job: str, ours: Cost | Timing, peer: str, theirs: Cost) -> None:
    def cells(cost: Cost | Timing) -> list[str]:
        return [f"{cost.seconds:,.2f}", f"{cost.megabytes:,.1f}" if cost.megabytes else ""]

    print_row([job, *cells(ours), peer, *cells(theirs), f"{theirs.seconds / ours.seconds:.1f}"])


def knn(race: Race) -> None:
    ours, scale = race.ours(cases.knn(ROWS, 1000)), 1000 / SPU_QUERIES
    # Ferret is SPU's slower OT on loopback, and sends a quarter of the bytes.
    ot = "ferret" if race.on_line else "softspoken"
    peers = {"cheetah": f"SPU Cheetah, {ot}"} | ({} if race.on_line else {"semi2k": "SPU semi2k"})
    for protocol, name in peers.items():
        theirs = race.spu("spu_knn", rows=ROWS, queries=SPU_QUERIES, protocol=protocol, ot=ot)
        show("KNN", ours, name, Cost(theirs.seconds * scale, theirs.megabytes * scale))


def alignment(race: Race) -> None:
    case = cases.alignment(MILLION, MILLION)
    with tempfile.TemporaryDirectory() as folder:
        case.files = store(case, Path(folder))
        files = [str(own["ids"]) for own in case.files.values()]
        show("Alignment", race.ours(case), "SPU RR22", race.spu("spu_alignment", files=files))


def binning(race: Race) -> None:
    case = cases.binning(MILLION)
    with tempfile.TemporaryDirectory() as name:
        case.files = store(case, folder := Path(name))
        ours, files = race.ours(case), [own["rows"] for own in case.files.values()]
        if not race.on_line:
            pooled = statistics.median(seconds_to_bin(files, folder) for _ in range(race.repeat))
            show("Binning", ours, "pandas, no privacy", Cost(pooled))
    ot = "ferret" if race.on_line else "softspoken"
    theirs, search = race.spu("spu_binning", rows=MILLION, ot=ot), Cost(ours.phase("search"))
    job = "Binning" if race.on_line else "Its `search` phase"
    show(job, ours if race.on_line else search, f"SPU Cheetah, {ot}", theirs)


def vertical(race: Race) -> None:
    ours = race.ours(cases.vertical_binning(ROWS))
    show("Vertical binning", ours, "SPU Cheetah", race.spu("spu_vertical", rows=ROWS))
    if not race.on_line:
        show("Vertical binning", ours, "HEU", race.spu("spu_vertical", rows=ROWS, heu=True))


def small(race: Race) -> None:
    def importing() -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import pandas"], check=True)
        return time.perf_counter() - start

    if race.on_line:
        return
    for name, case in {
        "Binning, 500 rows": cases.binning(500),
        "Alignment, 500 rows": cases.alignment(500, 500),
        "KNN, 500 rows, 100 queries": cases.knn(500, 100),
        "KNN, 500 rows, 500 queries": cases.knn(500, 500),
    }.items():
        imports = statistics.median(importing() for _ in range(5))
        show(name, race.ours(case), "`import pandas`", Cost(imports))


def main() -> None:
    groups = {group.__name__: group for group in (knn, alignment, binning, vertical, small)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--line", action="store_true", help="at 100 Mbit/s and 40 ms")
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument("--repeat", type=int, default=3, help="runs of each, for the median")
    options = parser.parse_args()
    with private_broker() as broker:
        header = ["Job", "Seconds", "MB", "Peer", "Its seconds", "Its MB", "Times as fast"]
        print_row(header, is_header=True)
        for name in options.only:
            groups[name](Race(broker, options.repeat, options.line))


if __name__ == "__main__":
    main()
