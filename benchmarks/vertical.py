"""Vertical binning's time and memory: as it is, and ten times as long or wide."""

from benchmarks import cases
from benchmarks.harness import Timing, measure, print_row, private_broker

ROWS, COLUMNS, REPEAT = 100_000, 50, 3


def main() -> None:
    def show(name: str, timing: Timing) -> None:
        times = f"{timing.seconds:.2f}", f"{timing.seconds / base.seconds:.1f}"
        costs = f"{timing.megabytes:.0f}", timing.records[0]["rounds"], f"{timing.gigabytes:.2f}"
        print_row([name, *times, *costs])

    with private_broker() as broker:
        header = ["Job", "Seconds", "Times as long", "MB", "Rounds", "Worker, GB"]
        print_row(header, is_header=True)
        case = cases.vertical_binning(ROWS, COLUMNS)
        show(f"{ROWS:,} rows, {COLUMNS} columns", base := measure(case, broker, REPEAT))
        for name, shape in {
            f"{10 * ROWS:,} rows": (10 * ROWS, COLUMNS),
            f"{10 * COLUMNS} columns": (ROWS, 10 * COLUMNS),
        }.items():
            show(name, measure(cases.vertical_binning(*shape), broker, REPEAT))


if __name__ == "__main__":
    main()
