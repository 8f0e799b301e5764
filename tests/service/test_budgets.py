"""What a budget allows, and what one charge buys."""

import json
import secrets
import time
from contextlib import closing
from datetime import datetime

import pytest
import yaml

from fedwarren.jobs.errors import FedwarrenError, service
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.spec.documents import parse_document
from fedwarren.jobs.spec.text_yaml import parse_yaml
from fedwarren.jobs.submitter.journal import Journal
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.execution.attempt import AttemptRun
from fedwarren.workers.execution.orders import Assignment
from fedwarren.workers.ledger.allowance import Allowance, Budget
from fedwarren.workers.ledger.attempts import Attempt
from fedwarren.workers.ledger.store import Ledger
from tests.support.clock import Clock
from tests.support.federation import fedwarren, wait_until
from tests.support.transport import raises
from tests.support.workloads import binning, knn

DAY = 86_400


def set_budget(federation, party, dataset, **budget):
    rules = yaml.safe_load(federation.configs[party].read_text())["policy"]["datasets"]
    rules[dataset] = rules[dataset] | {"budget": budget}
    federation.configure(party, {"datasets": rules})


def budgets(federation, party):
    listed = fedwarren("history", federation.configs[party], "--budgets", "--json")
    return {(each["dataset"], each["budget"]): each for each in json.loads(listed.stdout)}


class Leader:
    """Party a with no daemon: it leads whichever step it likes, and never ends the job."""

    def __init__(self, federation, job):
        job_id = federation.submitter.submit(job)
        with closing(Journal(federation.submitter.settings.journal)) as journal:
            self.order = journal.order(job_id)
        self.settings, self.folder = WorkerSettings.load(federation.configs["a"]), federation.folder

    def lead(self, step, earlier=None, ledger=None, tell=lambda progress: None):
        """Run an attempt, on a ledger that knows of no other unless one is named."""
        attempt = Attempt(self.order.job_id, secrets.token_hex(12), step, earlier or {})
        place = self.folder / f"{ledger or attempt.token}.db"
        with (
            closing(Ledger(str(place), "a")) as own,
            closing(Messenger(self.settings)) as messenger,
        ):
            messenger.connect()
            own.jobs.add(self.order)
            own.attempts.join(attempt, "replica")
            assignment = Assignment(self.order, attempt, 30.0)
            AttemptRun(assignment, self.settings, own, messenger, tell).carry_out()
        return attempt.token


def test_a_leader_that_forgets_its_attempts_gets_three_for_each_charge(federate):
    federation = federate()
    set_budget(federation, "b", "loans", jobs=2)
    [b] = federation.start("b")
    leader = Leader(federation, binning("ab"))
    for dropped in range(6):
        federation.frames["a"]["loans"][dropped:].to_parquet(federation.data["a"]["loans"])
        leader.lead("whole")
    with raises(service.JOB_BUDGET_SPENT, party="b", column="loans", detail=None):
        leader.lead("whole")
    assert len(federation.history("b")[0]["attempts"]) == 6
    said = b.wait_for("attempt-failed")["message"]
    assert "0 left of 2" in said and "renews at" in said and "charged again" in said


def test_attempts_count_even_if_the_leader_says_that_the_follower_was_stopped(federate):
    def stop(progress):
        wait_until(lambda: len(b.events("attempt-started")) == number)
        raise FedwarrenError(service.STOPPING, party="b")

    federation = federate()
    set_budget(federation, "b", "loans", jobs=1)
    [b] = federation.start("b")
    leader = Leader(federation, binning("ab"))
    for number in 1, 2, 3:
        with raises(service.STOPPING):
            leader.lead("whole", tell=stop)
        b.wait_for("attempt-failed", attempt=b.events("attempt-started")[number - 1]["attempt"])
    with raises(service.JOB_BUDGET_SPENT, party="b"):
        leader.lead("whole")
    b.wait_for("job-failed")
    assert "needs 1 of the jobs" in federation.history("b")[0]["error"]


def test_a_replayed_shard_is_charged_its_queries_again(federate):
    federation = federate()
    set_budget(federation, "b", "asked", queries=50)
    set_budget(federation, "a", "asked", queries="unlimited")
    [b] = federation.start("b")
    leader = Leader(federation, knn("ab", shards=2))
    earlier = {"prepare": leader.lead("prepare", ledger="kept")}
    for step in "000111000":
        leader.lead(step, earlier, "kept")
    with raises(service.QUERY_BUDGET_SPENT, party="b", column="asked"):
        leader.lead("0", earlier, "kept")
    b.wait_for("job-failed")
    [entry] = federation.history("b")
    assert entry["queries"] == 40 and "needs 20 of the queries" in entry["error"]
    assert "10 left of 50" in entry["error"]

    listed = budgets(federation, "b")
    asked = listed["asked", "queries"]
    assert [asked[field] for field in ("limit", "days", "spent", "left")] == [50, 30, 40, 10]
    renews = datetime.fromisoformat(asked["renews"]).timestamp()
    assert renews == pytest.approx(time.time() + 30 * DAY, abs=600)
    assert [listed[name, "jobs"]["spent"] for name in ("asked", "loans")] == [2, 0]
    table = fedwarren("history", federation.configs["a"], "--budgets").stdout.splitlines()
    assert ["asked", "queries", "unlimited", "30", "0", "unlimited"] in map(str.split, table)


def test_a_refusal_gives_the_figures_to_its_operator_and_to_nobody_else(federate):
    federation = federate()
    set_budget(federation, "b", "loans", jobs=1)
    set_budget(federation, "b", "people", queries=19)
    _, b = federation.start()
    federation.run(binning("ab", shards=2))
    cases = [(binning("ab"), "Enough renews at"), (knn("ab"), "people.budget.queries` to 20,")]
    for job, advice in cases:
        job_id = federation.submitter.submit(job)
        with pytest.raises(FedwarrenError, match=r"b refused.*history CONFIG --budgets") as caught:
            federation.submitter.wait(job_id)
        assert not any(map(str.isdigit, str(caught.value)))
        assert advice in b.wait_for("job-failed", job_id=job_id)["message"]
        assert advice in federation.history("b", job_id)[0]["error"]


def charged(ledger, job_id, queries, allowance, step="whole"):
    attempt = Attempt(job_id, secrets.token_hex(12), step)
    ledger.attempts.join(attempt, "replica")
    ledger.budgets.charge_attempt(attempt, [allowance._replace(limit=None)], [allowance])
    if not step.isdigit():
        ledger.budgets.charge_queries(attempt, queries, [allowance])


def test_a_refused_job_fits_at_the_moment_that_it_was_told(ledger_place, monkeypatch):
    allowance, now = Allowance("d", 100, 30 * DAY), 1_800_000_000  # 2027-01-15 08:00 UTC
    Clock(monkeypatch, lambda: now, "fedwarren.workers.ledger.budgets")
    with closing(Ledger(ledger_place, "a")) as ledger:
        for job_id in "xyz":
            charged(ledger, job_id, 30, allowance)
            now += DAY
        with pytest.raises(FedwarrenError, match=r"needs 50 .* 10 left .* 2027-02-15 08:00:00 UTC"):
            charged(ledger, "large", 50, allowance)
        with pytest.raises(FedwarrenError, match=r"never fit.*d\.budget\.queries` to 191"):
            charged(ledger, "huge", 101, allowance)
        now = 1_800_000_000 + 31 * DAY - 1
        with raises(service.QUERY_BUDGET_SPENT):
            charged(ledger, "large", 50, allowance)
        now += 1
        charged(ledger, "large", 50, allowance)


def test_cheap_charges_do_not_pay_for_the_shards_of_a_larger_plan(ledger_place):
    allowance = Allowance("d", 150, DAY)
    with closing(Ledger(ledger_place, "a")) as ledger:
        for queries in 1, 1, 1, 100:
            charged(ledger, "job", queries, allowance, "prepare")
        with raises(service.QUERY_BUDGET_SPENT):
            charged(ledger, "job", None, allowance, "0")
        assert ledger.budgets.queries("job") == 101


@pytest.mark.parametrize(
    ("text", "limits"),
    [
        ("{}", (100, 100_000)),
        ("{jobs: null, queries: }", (100, 100_000)),
        ("{jobs: unlimited}", (None, 100_000)),
        ("{jobs: 0, queries: unlimited}", (0, None)),
    ],
)
def test_only_the_word_unlimited_lifts_a_budget(text, limits):
    budget = parse_document(parse_yaml(text.encode()), Budget, "budget")
    assert (budget.jobs, budget.queries, budget.days) == (*limits, 30)
    assert Budget.model_validate(budget.model_dump()) == budget


def test_another_word_for_unlimited_is_corrected():
    with pytest.raises(FedwarrenError, match="whole number, or `unlimited`"):
        parse_document({"jobs": "none"}, Budget, "budget")
