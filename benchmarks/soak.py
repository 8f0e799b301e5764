"""Many mixed jobs among three parties, through kills, cut and silent lines, and broker alarms.

    python -m benchmarks.soak [--jobs 10000] [--every 5] [--minutes M]

Each party has two replicas. One is never killed, so that its memory can be watched throughout.
It fails if a job is lost, doubled, split or shown wrongly, or fails for what no mishap explains,
if a daemon exits, or if memory grows.
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial

from benchmarks.mishaps import Mishaps
from fedwarren.jobs.errors import Fault, FedwarrenError
from tests.support.federation import Federation, wait_until
from tests.support.line import Line
from tests.support.rabbitmq import RabbitNode
from tests.support.workloads import align, assert_pooled_answer, binning, knn, make_tables

PARTIES = "abc"
# More would only keep invitations waiting behind submissions.
IN_FLIGHT = 8
# What a process may gain over the second half of the run.
GROWTH_MEGABYTES = 25


def random_job(chance):
    parties = chance.sample(PARTIES, chance.choices([2, 3], [9, 1])[0])
    [kind] = chance.choices([align, binning, knn], [4, 1, 1])
    return kind(parties, shards=chance.choices([1, 2], [29, 1])[0])


def megabytes(pid):
    rss = subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True).stdout
    return round(int(rss or 0) / 1024)


def memory(federation):
    """Of each spared daemon, and of its largest job process."""
    spared = [federation.workers[party][0] for party in PARTIES]
    children = [[each["job_pid"] for each in worker.events("job-process")] for worker in spared]
    daemons = [megabytes(worker.process.pid) for worker in spared]
    return daemons + [max(map(megabytes, pids[-2:])) for pids in children]


def submit(submitter, job, job_id):
    with suppress(FedwarrenError):
        return submitter.submit(job, job_id)


def await_end(submitter, job_id):
    """The end that the submitter is first shown."""
    try:
        return submitter.wait(job_id).state
    except FedwarrenError:
        return wait_until(lambda: final_state(submitter, job_id), every=0.5)


def final_state(submitter, job_id):
    with suppress(FedwarrenError):
        state = submitter.status(job_id).state
        return state if state.is_final else None


def next_to_end(federation, jobs, waiting):
    """A job that has its tables, so that one that is held up delays no others. Or the oldest."""

    def has_tables(job_id):
        return all(federation.result_folder(p, job_id).exists() for p in jobs[job_id]["parties"])

    with suppress(TimeoutError):
        return wait_until(lambda: next(filter(has_tables, waiting), None), 5)
    return waiting[0]


def run_jobs(federation, count, stop_at):
    """Return the jobs and how each was shown to end, by id, and samples of memory."""
    chance, submitter, start = random.Random(0), federation.submitter, time.monotonic()
    jobs, shown, waiting, samples = {}, {}, [], []
    print("jobs, seconds, and MB of the spared daemons and then of their job processes")
    for number in range(1, count + 1):
        job_id, is_last = f"soak-{number}", number == count or time.monotonic() > stop_at
        jobs[job_id] = random_job(chance)
        waiting.append(wait_until(lambda i=job_id: submit(submitter, jobs[i], i), every=0.5))
        while len(waiting) > (0 if is_last else IN_FLIGHT):
            waiting.remove(ended := next_to_end(federation, jobs, waiting))
            shown[ended] = await_end(submitter, ended)
        if is_last or number % max(1, count // 20) == 0:
            samples.append(memory(federation))
            print(number, round(time.monotonic() - start), samples[-1], flush=True)
        if is_last:
            break
    return jobs, shown, samples


def check_jobs(federation, jobs, shown):
    records = {}
    for party in PARTIES:
        with federation.ledger(party) as ledger:
            wait_until(lambda: all(each.is_settled for each in ledger.jobs.latest()), every=1)
            records[party] = {each.order.job_id: each for each in ledger.jobs.latest()}
    checked = set()
    for job_id, job in jobs.items():
        ends = [records[party].get(job_id) for party in job["parties"]]
        assert all(ends), f"{job_id} was lost"
        assert len({(end.state, end.winner) for end in ends}) == 1, f"{job_id} was split"
        assert shown[job_id] == ends[0].state, f"{job_id} was shown as {shown[job_id]}"
        folders = [federation.result_folder(party, job_id) for party in job["parties"]]
        is_done = ends[0].state == "done"
        assert all(each.exists() == is_done for each in folders), f"{job_id} has the wrong tables"
        if not is_done:
            causes = {end.error.reason.code: str(end.error) for end in ends}
            print(f"{job_id} failed: {causes}")
            assert all(end.error.reason.fault == Fault.TRANSIENT for end in ends), causes
            continue
        # The same job with the same files needs the oracle only once.
        files = [path.read_bytes() for each in folders for path in sorted(each.glob("*.parquet"))]
        if (key := (json.dumps(job), *files)) not in checked:
            results_of = partial(federation.tables, job_id=job_id)
            assert_pooled_answer(job, federation.frames, results_of)
            checked.add(key)
    print(f"outcomes: {dict(Counter(map(str, shown.values())))}")
    return records


def check_for_bugs(federation):
    """A follower's bug is only in its own log, and a later attempt may hide it."""
    for worker in (worker for each in federation.workers.values() for worker in each):
        for event in worker.events():
            assert not event.get("trace"), f"{worker.log}: {event['message']}\n{event['trace']}"


def check_logs(federation, records):
    failures = Counter()
    for party, workers in federation.workers.items():
        for event in (event for worker in workers for event in worker.events()):
            if (
                event["event"] == "attempt-failed"
                and records[party][event["job_id"]].order.leader == party
            ):
                failures[event["code"]] += 1
        with federation.ledger(party) as ledger:
            for job_id, record in records[party].items():
                late = [row for row in ledger.attempts.of_job(job_id) if row.started > record.ended]
                assert not late, f"{job_id} ran again after its end"
    print(f"failed attempts: {dict(failures)}")


def check_leftovers(federation, node):
    def queues():
        return {n: size for n, size in node.queues(node.url).items() if size or ".attempt." in n}

    def staged():
        return list((federation.folder / "results").glob("*/.*"))

    with suppress(TimeoutError):
        wait_until(lambda: not queues() and not staged(), 60, every=1)
    assert not queues(), f"queues or messages were left behind: {queues()}"
    assert not staged(), f"staged tables were left behind: {staged()}"


def check_processes(federation, killed, samples):
    for worker in (worker for each in federation.workers.values() for worker in each):
        is_well = worker in killed or worker.process.poll() is None
        assert is_well, f"a daemon has exited: {worker.log.read_text()[-999:]}"
    # A job process gives its pages back when idle, so the measure is its earlier peak.
    peaks = [max(column) for column in zip(*samples[: (len(samples) + 1) // 2], strict=True)]
    growth = max(last - peak for last, peak in zip(samples[-1], peaks, strict=True))
    print(f"most growth over the second half: {growth} MB")
    assert growth <= GROWTH_MEGABYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--every", type=float, default=5, help="seconds between mishaps")
    parser.add_argument("--minutes", type=float, default=1e9, help="submit no jobs after so long")
    parser.add_argument("--keep", metavar="FOLDER", help="a new folder for logs and ledgers")
    arguments = parser.parse_args()
    tables = make_tables(PARTIES, rows=60, queries=2)
    with ExitStack() as stack:
        node = stack.enter_context(RabbitNode())
        folder = arguments.keep or stack.enter_context(tempfile.TemporaryDirectory())
        lines = {party: stack.enter_context(Line(node.url, heartbeat=3)) for party in PARTIES}
        federation = stack.enter_context(Federation(folder, tables, node.url, forked=True))
        for party, line in lines.items():
            federation.configure(party, broker=line.url, peer_timeout=5)
        federation.start(*PARTIES * 2)
        start = time.monotonic()
        with Mishaps(federation, node, lines, arguments.every) as mishaps:
            stop_at = start + 60 * arguments.minutes
            jobs, shown, samples = run_jobs(federation, arguments.jobs, stop_at)
        print(f"{len(jobs)} jobs in {time.monotonic() - start:.0f} s; {dict(mishaps.counts)}")
        check_for_bugs(federation)
        check_logs(federation, check_jobs(federation, jobs, shown))
        check_leftovers(federation, node)
        check_processes(federation, mishaps.killed, samples)
        print("No job was lost, doubled, split or shown wrongly, and no daemon exited.")


if __name__ == "__main__":
    main()
