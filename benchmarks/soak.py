"""Many mixed jobs among three parties, while something is killed every few seconds.

    python -m benchmarks.soak [--jobs 1000] [--every 3]

Each party has two replicas. One is killed at random, as are job processes and the broker. The
other is spared, so that its memory can be watched from start to end.
"""

import argparse
import random
import subprocess
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress

from fedwarren.jobs.errors import FedwarrenError
from tests.support.federation import Federation, wait_until
from tests.support.rabbitmq import RabbitNode
from tests.support.workloads import align, binning, knn, make_tables

PARTIES = "abc"
IN_FLIGHT = 12
VICTIMS = {"worker": 10, "job process": 9, "broker": 1}


def random_job(chance):
    parties = chance.sample(PARTIES, chance.choice([2, 2, 2, 3]))
    kind = chance.choice([binning, knn, align])
    return kind(parties, shards=chance.choices([1, 2], [9, 1])[0])


def busy_parties(federation):
    """Those whose replica that may be killed is in the middle of an attempt."""
    latest = {party: federation.workers[party][-1].events()[-1:] for party in PARTIES}
    return [p for p, last in latest.items() if last and last[0].get("phase") not in (None, "write")]


def kill_at_random(federation, node, every, stop, kills):
    chance = random.Random(1)
    while not stop.wait(chance.uniform(0.5, 1.5) * every):
        party = chance.choice(PARTIES)
        with suppress(TimeoutError):
            party = chance.choice(wait_until(lambda: busy_parties(federation), every / 2, 0.05))
        [victim] = chance.choices(list(VICTIMS), VICTIMS.values())
        worker = federation.workers[party][-1]
        if victim == "broker":
            node.kill()
            node.start()
        elif victim == "worker":
            worker.kill()
            federation.launch(party)
        elif not worker.kill_job_process():
            continue
        kills[victim] += 1


def megabytes(pid):
    rss = subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True).stdout
    return round(int(rss or 0) / 1024)


def submit(federation, job, job_id):
    with suppress(FedwarrenError):
        return federation.submitter.submit(job, job_id)


def run_jobs(federation, count):
    chance, jobs, waiting = random.Random(0), {}, []
    spared = [federation.workers[party][0] for party in PARTIES]
    print("jobs  spared daemons, MB  their job processes, MB")
    for number in range(1, count + 1):
        job_id = f"soak-{number}"
        jobs[job_id] = random_job(chance)
        waiting.append(wait_until(lambda i=job_id: submit(federation, jobs[i], i), every=0.5))
        while len(waiting) > (IN_FLIGHT if number < count else 0):
            with suppress(FedwarrenError):
                federation.submitter.wait(waiting.pop(0))
        if number % max(1, count // 10) == 0:
            daemons = [megabytes(worker.process.pid) for worker in spared]
            print(number, daemons, [megabytes(w.job_pid()) for w in spared], flush=True)
    return jobs


def check(federation, node, jobs):
    outcomes = Counter(
        federation.assert_all_or_nothing(job, job_id) for job_id, job in jobs.items()
    )
    wait_until(lambda: not any(node.queues(node.url).values()), every=1)
    left = [name for name in node.queues(node.url) if ".attempt." in name]
    assert not left, f"queues were left behind: {left}"
    hidden = list((federation.folder / "results").glob("*/.*"))
    assert not hidden, f"staged tables were left behind: {hidden}"
    bugs = [e for each in federation.workers.values() for w in each for e in w.events("bug")]
    assert not bugs, bugs[0]
    trail = [
        entry
        for party in PARTIES
        for entry in federation.history(party)
        if entry["parties"][0] == party
    ]
    failures = Counter(a["code"] for entry in trail for a in entry["attempts"] if a["code"])
    print(f"outcomes: {dict(outcomes)}\nfailed attempts: {dict(failures)}")
    for entry in trail:
        if entry["state"] != "done":
            codes = [attempt["code"] for attempt in entry["attempts"]]
            print(f"{entry['job_id']} ended with {entry['code']}, after {codes}")
    print("No job was lost or doubled, and no queue, message or staged table is left.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--every", type=float, default=3, help="seconds between kills")
    arguments = parser.parse_args()
    tables = make_tables(PARTIES, rows=60, queries=4)
    with (
        RabbitNode() as node,
        tempfile.TemporaryDirectory() as folder,
        Federation(folder, tables, node.url) as federation,
    ):
        federation.start(*PARTIES * 2)
        stop, kills, start = threading.Event(), Counter(), time.monotonic()
        killer = threading.Thread(
            target=kill_at_random, args=[federation, node, arguments.every, stop, kills]
        )
        killer.start()
        try:
            jobs = run_jobs(federation, arguments.jobs)
        finally:
            stop.set()
            killer.join()
        print(f"{len(jobs)} jobs in {time.monotonic() - start:.0f} s; kills: {dict(kills)}")
        check(federation, node, jobs)


if __name__ == "__main__":
    main()
