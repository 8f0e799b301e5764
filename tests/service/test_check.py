"""`check` finds what would make a job fail later."""

import subprocess
import sys
import time

import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.config import peer_check
from fedwarren.workers.config.checks import run_checks
from tests.support.clock import Clock
from tests.support.federation import RULE, wait_until

DAY = 86_400
# A worker on another machine, as far as its clock and its release go.
ODD_WORKER = """
import time
from fedwarren.__main__ import main
from fedwarren.workers.mpc import parameters
real = time.time
time.time = lambda: real() + 400 * 86_400
parameters.PROTOCOL_VERSION = 99
main()
"""


@pytest.fixture(autouse=True)
def _patience(monkeypatch):
    monkeypatch.setattr(peer_check, "ANSWER_SECONDS", 60)


def failures(config):
    found = run_checks(config)
    return {subject: str(each) for subject, each in found if isinstance(each, FedwarrenError)}


def test_a_peer_to_which_every_message_looks_expired_is_named_with_its_clock_and_version(federate):
    federation = federate()
    log = federation.folder / "b.log"
    command = [sys.executable, "-c", ODD_WORKER, "worker", federation.configs["b"]]
    with log.open("w") as file, subprocess.Popen(command, stderr=file) as odd:
        try:
            federation.start("a")
            wait_until(lambda: '"ready"' in log.read_text())
            for config in federation.configs["a"], federation.submitter_config:
                [(subject, said)] = failures(config).items()
                assert subject == "peer b" and "clock of b is 400 days ahead" in said
                assert "b speaks protocol version 99, and a version" in said
        finally:
            odd.kill()


@pytest.mark.parametrize(
    ("own_lead", "words"),
    [
        (20, None),
        (-7200, "2 hours ahead"),
        (300, "5 minutes behind"),
        (400 * DAY, "400 days behind"),
    ],
)
def test_ones_own_wrong_clock_shows_at_every_peer(trio, monkeypatch, own_lead, words):
    messaging = [f"fedwarren.jobs.messaging.{name}" for name in ("envelope", "messenger")]
    Clock(monkeypatch, lambda: time.time() + own_lead, peer_check.__name__, *messaging)
    found = failures(trio.submitter_config)
    assert list(found) == (["peer a", "peer b", "peer c"] if words else [])
    assert all(words in said for said in found.values())


def test_the_brokers_version_is_shown(trio):
    assert "RabbitMQ 4." in dict(run_checks(trio.submitter_config))["broker"]


@pytest.mark.parametrize(
    ("rule", "words"),
    [({"columns": "all"}, "has an `id`"), (RULE | {"columns": ["id"]}, "cannot use 'bad'")],
)
def test_a_policy_whose_roles_are_missing_or_not_on_offer_fails(federate, rule, words):
    federation = federate()
    federation.configure("a", {"peers": [], "datasets": {"loans": rule}})
    [(subject, said)] = failures(federation.configs["a"]).items()
    assert subject == "dataset loans" and words in said


@pytest.mark.parametrize("url", ["mysql://user:secret@127.0.0.1/results", "duckdb:///results.db"])
def test_a_database_that_cannot_hold_results_fails(federate, url):
    federation = federate()
    federation.configure("a", {"peers": []}, results={"url": url})
    [(subject, said)] = failures(federation.configs["a"]).items()
    assert subject == "results" and "PostgreSQL" in said and "secret" not in said
