"""SIGKILL each party, the submitter and the broker, in each phase of a job and of its commit.

    python -m benchmarks.kills

Every job must end done once, with the pooled answer at both parties, or failed with no tables.
"""

import itertools
import os
import signal
import subprocess
import tempfile
import time
from contextlib import suppress

from fedwarren.jobs.errors import FedwarrenError
from tests.support.federation import COMMAND, Federation, wait_until
from tests.support.rabbitmq import RabbitNode
from tests.support.workloads import align, binning, knn, make_tables

VICTIMS = ["a", "b", "submitter", "broker"]
JOBS = {
    "read": align("ab"),
    "align": align("ab"),
    "search": knn("ab"),
    "count": binning("ab"),
    "write": align("ab"),
    "staged, undecided": knn("ab"),
    "between commits": knn("ab"),
}


def hold_at(federation, moment, job_id):
    """Wait for the moment, and freeze what would move the job on. Return the frozen processes."""
    [a], [b] = federation.running("a"), federation.running("b")
    if moment == "staged, undecided":
        a.wait_for("attempt-started", job_id=job_id)
        a.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: all(federation.has_staged(party, job_id) for party in "ab"))
        return [a.process.pid]
    if moment == "between commits":
        b.wait_for("attempt-started", job_id=job_id)
        b.process.send_signal(signal.SIGSTOP)
        a.wait_for("job-done", job_id=job_id)
        return [b.process.pid]
    pids = [a.job_pid(), b.job_pid()]
    wait_until(lambda: b.events("phase", job_id=job_id, phase=moment), every=0.001)
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    return pids


def try_one(federation, node, moment, victim, job_id):
    job = JOBS[moment]
    command = [*COMMAND, "submit", federation.job_file(job), "--wait", "--job-id", job_id]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [*command, "--config", federation.submitter_config], **quiet
    ) as submitter:
        frozen = hold_at(federation, moment, job_id)
        phase = federation.running("b")[0].events("phase", job_id=job_id)[-1]["phase"]
        start = time.monotonic()
        if victim == "submitter":
            submitter.kill()
        elif victim == "broker":
            node.kill()
        else:
            federation.running(victim)[0].kill()
        for pid in frozen:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        node.start()
        if victim in federation.workers:
            federation.start(victim)
        with suppress(FedwarrenError):
            federation.submitter.wait(job_id)
    outcome = federation.assert_all_or_nothing(job, job_id)
    codes = [each["code"] or "ok" for each in federation.history("a", job_id)[0]["attempts"]]
    seconds = time.monotonic() - start
    print(
        f"{moment:18} {phase:11} {victim:10} {outcome:8} {seconds:7.0f}  {', '.join(codes)}",
        flush=True,
    )


def main():
    tables = make_tables("ab", rows=20_000, queries=100)
    with (
        RabbitNode() as node,
        tempfile.TemporaryDirectory() as folder,
        Federation(folder, tables, node.url) as federation,
    ):
        federation.start()
        federation.run(align("ab"))
        time.sleep(2)  # A younger quorum queue may not survive a kill.
        print(f"{'moment':18} {'b was in':11} {'killed':10} {'outcome':8} seconds  attempts")
        for number, (moment, victim) in enumerate(itertools.product(JOBS, VICTIMS)):
            try_one(federation, node, moment, victim, f"kill-{number}")
            federation.run(align("ab"))


if __name__ == "__main__":
    main()
