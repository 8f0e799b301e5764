"""What resuming costs a long KNN job: its batches in time, and four cuts of its line in traffic.

python -m benchmarks.cuts [--rows 100000] [--queries 1000]
"""

import argparse
import random
import tempfile
import time

from fedwarren.workers.protocols.knn import STEPS, batches
from tests.support.federation import Federation
from tests.support.jobs import run_job
from tests.support.line import Line
from tests.support.rabbitmq import RabbitNode
from tests.support.workloads import knn, make_tables

JOB = knn("ab", k=5)


def time_batches(tables):
    """CPU seconds of both parties in one process, with the search in batches and in one."""
    usual, seconds = batches.LONG_EFFORT, {"batches": [], "whole": []}
    for name in [*seconds] * 2:
        batches.LONG_EFFORT = usual if name == "batches" else float("inf")
        start = time.process_time()
        run_job(STEPS, JOB, tables)
        seconds[name].append(round(time.process_time() - start, 1))
    print(f"CPU seconds: {seconds}", flush=True)


def count_traffic(tables):
    with (
        RabbitNode() as node,
        Line(node.url) as line,
        tempfile.TemporaryDirectory() as folder,
        Federation(folder, tables, node.url) as federation,
    ):
        federation.configure("b", broker=line.url)
        federation.start()
        whole = federation.tables("a", federation.run(JOB))["predictions"]
        uncut = line.bytes
        print(f"uncut: {uncut / 1e9:.2f} GB", flush=True)
        chance = random.Random(0)
        line.cut_after(*(chance.uniform(fifth, fifth + 1) * uncut / 5 for fifth in range(1, 5)))
        job_id = federation.run(JOB)
        assert federation.tables("a", job_id)["predictions"].equals(whole)
        attempts = len(federation.history("a", job_id)[0]["attempts"])
        print(f"four cuts, {attempts} attempts: {line.bytes / uncut - 2:.0%} more traffic")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--queries", type=int, default=1000)
    arguments = parser.parse_args()
    tables = make_tables("ab", rows=arguments.rows, queries=arguments.queries)
    time_batches(tables)
    count_traffic(tables)


if __name__ == "__main__":
    main()
