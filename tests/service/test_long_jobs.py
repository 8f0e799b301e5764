"""A long job goes on from its last finished batch, and holds up no short one."""

import json
import os
import re
import secrets
import signal
from contextlib import closing, contextmanager, suppress
from types import SimpleNamespace

import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import JOB_BUDGET_SPENT, OVERTAKEN
from fedwarren.jobs.errors.transport import PEER_LOST
from fedwarren.jobs.keys.identity import Identity
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.spec.documents import parse_job
from fedwarren.workers.execution import outlook
from fedwarren.workers.ledger.allowance import Allowance
from fedwarren.workers.ledger.attempts import WHOLE, Attempt
from fedwarren.workers.ledger.store import Ledger
from fedwarren.workers.protocols.knn import STEPS, batches
from tests.service.gate import locked, process_state
from tests.support.federation import PATIENCE, wait_until
from tests.support.jobs import run_job
from tests.support.line import Line
from tests.support.transport import raises
from tests.support.workloads import align, assert_pooled_answer, knn, make_tables

LONG_EFFORT = 500_000
TABLES = {"rows": 8_000, "queries": 800}
LONG = knn("ab", protocol="bin_mean", transform_bins=10)
ALLOW = {"allow": ["transformed-distances"]}


def attempts(federation, party, job_id):
    return federation.history(party, job_id)[0]["attempts"]


def await_batches(federation, job_id, count):
    with federation.ledger("a") as a, federation.ledger("b") as b:
        step = Attempt(job_id, "", WHOLE)
        wait_until(lambda: all(len(each.checkpoints.tokens(step)) > count for each in (a, b)))


def shorten(federation):
    """Let a small search count as long, and tell often how it is getting on."""
    federation.constants = {
        f"{batches.__name__}.LONG_EFFORT": LONG_EFFORT,
        f"{batches.__name__}.BATCH_EFFORT": (1, 1 << 60),
        f"{batches.__name__}.BATCH_EFFORT_A_SECOND": 0,
        f"{outlook.__name__}.LEAST_SECONDS": 0,
        "fedwarren.workers.execution.attempt.PROGRESS_SECONDS": 0.05,
        "fedwarren.workers.daemon.runner.REPORT_SECONDS": 0.05,
    }
    return federation


def traffic(federation, job_id):
    run = json.loads((federation.result_folder("b", job_id) / "run.json").read_text())
    return run["bytes_sent"] + run["bytes_received"]


def test_an_exact_search_survives_cuts_a_kill_and_sigterm(federate, rabbitmq_url):
    job = knn("ab")
    federation = shorten(federate(make_tables("ab", rows=4_000, queries=250), rabbitmq_url))
    with Line(rabbitmq_url) as line:
        federation.configure("b", broker=line.url, shutdown_grace=0)
        _, b = federation.start()
        uncut, before = traffic(federation, federation.run(job)), line.bytes
        line.do_after(0.1 * uncut, b.process.terminate)
        job_id = federation.submitter.submit(job)
        assert b.process.wait(PATIENCE) == 0
        left = uncut - (line.bytes - before)
        line.do_after(0.2 * left, lambda: federation.workers["b"][-1].kill_job_process())
        line.cut_after(*(share * left for share in (0.45, 0.7, 0.95)))
        federation.start("b")
        federation.submitter.wait(job_id)
    federation.assert_done(job, job_id)
    assert federation.history("b", job_id)[0]["queries"] == 250
    assert len(attempts(federation, "a", job_id)) == 6
    assert 1 < (line.bytes - before) / uncut < 1.5
    with federation.ledger("b") as ledger:
        wait_until(lambda: not ledger.checkpoints.is_long(job_id))


def test_short_jobs_pass_long_ones_and_a_changed_table_gives_no_mixed_result(federate):
    federation = shorten(federate(make_tables("ab", **TABLES), **ALLOW))
    _, b = federation.start()
    first = federation.submitter.submit(LONG)
    await_batches(federation, first, 1)
    # Frozen for less than `peer_timeout`, it stays in its slot at both parties.
    with frozen(b):
        second = federation.submitter.submit(LONG)
        short = federation.run(align("ab", dataset="asked"))
        wait_until(lambda: "set-aside" in str(attempts(federation, "a", second)))
        people = federation.frames["b"]["people"]
        people.assign(b_0=people["b_1"] * -3).to_parquet(federation.data["b"]["people"])
    federation.assert_done(align("ab", dataset="asked"), short)
    shown = set()
    for job_id in first, second:
        federation.submitter.wait(job_id, lambda status: shown.add(status.describe()))
        assert "starting-over" in [each["code"] for each in attempts(federation, "b", job_id)]
    assert any(re.search(r"search \d+%, about [\d.]+ [MG]B and \d+ \w+ to go", s) for s in shown)
    mixed, whole = (federation.tables("a", each)["predictions"] for each in (first, second))
    assert mixed.equals(whole)


@contextmanager
def frozen(worker):
    """Stop the job process at a moment when it holds no lock, and kill it afterwards."""
    pid = worker.job_pid()
    with locked(worker.log.with_name("ledger.db"), "IMMEDIATE"):
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: process_state(pid).startswith("T"))
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Memory:
    """A party's checkpoints."""

    def __init__(self):
        self.kept = []
        self.recall = self.kept.__getitem__

    def keep(self, state, ahead):
        self.kept.append(state)

    @property
    def count(self):
        return len(self.kept)


def test_distant_parties_take_large_batches_until_they_are_interrupted(monkeypatch):
    monkeypatch.setattr(batches, "LONG_EFFORT", 1)
    monkeypatch.setattr(batches, "BATCH_EFFORT", (1, 10**9))
    monkeypatch.setattr(batches, "_delay", lambda parties: 0.02)
    job, tables = knn("cab"), make_tables("abc")
    memories = {party: Memory() for party in "abc"}

    def run(spec, context):
        context.keeper = memories[context.parties.name]
        return STEPS.run(spec, context)

    for sizes in [7, 7, 6], [7, 2, 2, 2, 2, 2, 2, 1]:
        outcome = run_job(SimpleNamespace(run=run), job, tables)["c"]
        results = {"c": {"predictions": outcome.tables["predictions"].to_pandas()}}
        assert_pooled_answer(job, tables, results.get)
        for memory in memories.values():
            assert [part["size"] for part in memory.kept[1:]] == sizes
            del memory.kept[2:]


def test_the_outlook_scales_what_this_attempt_has_taken(monkeypatch):
    monkeypatch.setattr(outlook, "time", SimpleNamespace(monotonic=iter([0, 0.5, 100]).__next__))
    resumed = outlook.Outlook()
    assert resumed.describe("search", 0.5, 10**6) == resumed.describe("search", 0.51, 10**7) == ""
    assert resumed.describe("search", 0.6, 10**6 + 10**9) == "about 4.0 GB and 7 min to go"


class Party:
    """One party's ledger, with a budget of one job."""

    def __init__(self, ledger):
        self.ledger = ledger
        self.order = Order.sign(Identity.generate("submitter"), "job", parse_job(knn("ab")))
        ledger.jobs.add(self.order)

    def run(self, first, last, attempt=None):
        """An attempt that goes on from checkpoint `first`, and is cut before it keeps `last`."""
        ledger, attempt = self.ledger, attempt or Attempt("job", secrets.token_hex(12), WHOLE)
        ledger.attempts.join(attempt, "replica")
        tokens = ledger.checkpoints.tokens(attempt)[:first]
        ledger.budgets.charge_attempt(attempt, [Allowance("people", 1, 1000)], [], first)
        ledger.attempts.start(attempt)
        for _ in range(first, last):
            ledger.checkpoints.keep(attempt, tokens, b"part")
            tokens.append(attempt.token)
        return attempt, tokens


@pytest.fixture
def party(ledger_place):
    with closing(Ledger(ledger_place, "a")) as ledger:
        yield Party(ledger)


@pytest.mark.parametrize(
    "spans",
    [
        [(0, 3), (3, 5), (5, 7), (7, 9), (9, 11), (10, 11), (10, 11), (10, 11)],
        [(0, 9), (1, 9), (2, 9), (3, 9)],  # The peer claims to have lost all but a little more.
        [(0, 2), (0, 2), (0, 6), (6, 8)],  # It had two batches in all at first, and then many.
        [(0, 2), (2, 6), (1, 7), (7, 9)],  # Its large first batch is run again as small ones.
    ],
)
def test_a_charge_buys_three_runs_of_each_batch_however_a_peer_resumes(party, spans):
    for first, last in spans[:-1]:
        party.run(first, last)
    with raises(JOB_BUDGET_SPENT):
        party.run(*spans[-1])


def test_an_attempt_that_was_given_up_on_keeps_nothing_more(party):
    old, tokens = party.run(0, 3)
    party.run(3, 3)
    with raises(OVERTAKEN):
        party.ledger.checkpoints.keep(old, tokens, b"late")


def test_only_attempts_that_get_no_further_are_counted(party, monkeypatch):
    monkeypatch.setattr(party.ledger.budgets, "charge_attempt", lambda *_: None)
    ended = []
    for span in [(0, 2), (2, 2), (2, 2), (2, 4), (3, 4), (0, 4), (3, 4)]:
        attempt = party.ledger.leases.claim(party.order, "replica").attempt
        party.run(*span, attempt)
        ended.append(party.ledger.leases.fail(attempt, FedwarrenError(PEER_LOST)))
    assert ended == [False] * 6 + [True]
