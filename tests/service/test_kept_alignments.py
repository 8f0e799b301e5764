"""Daemons keep an alignment in their ledgers, and forget it with its people."""

import sqlite3
from contextlib import closing

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import CANCELLED
from fedwarren.jobs.keys.identity import Identity
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.spec.documents import parse_job
from fedwarren.workers.commit.forgetting import forget_job
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.ledger import alignments
from fedwarren.workers.ledger.attempts import WHOLE, Attempt
from fedwarren.workers.ledger.store import Ledger
from tests.support.workloads import knn, make_tables


def test_an_alignment_outlasts_a_restart_but_not_a_change_or_forgetting(federate):
    pair, job = federate(make_tables("ab", queries=2)), knn("ab")
    _, b = pair.start()

    def makers_after(job_id):
        """A job that aligns afresh replaces the kept alignment with its own."""
        pair.assert_done(job, pair.run(job, job_id))
        return [maker for maker, _ in kept()]

    def kept():
        with closing(sqlite3.connect(pair.folder / "b/ledger.db")) as ledger:
            return ledger.execute("SELECT job_id, basis FROM fedwarren_alignments").fetchall()

    assert makers_after("first") == ["first"]
    assert b.stop() == 0
    pair.start("b")
    assert makers_after("again") == ["first"]

    people = pair.frames["b"]["people"]
    people.loc[:20, "id"] += "-gone"
    people.to_parquet(pair.data["b"]["people"], index=False)
    assert makers_after("changed") == makers_after("user") == ["changed"]
    [(_, basis)] = kept()

    def is_on_disk():
        return any(basis in path.read_bytes() for path in (pair.folder / "b").glob("ledger.db*"))

    assert is_on_disk()
    forget_job(WorkerSettings.load(pair.configs["b"]), "user")
    assert not is_on_disk()
    assert makers_after("after") == ["after"]


def test_a_ledger_keeps_the_newest_for_each_federation_and_none_for_an_ended_job(
    ledger_place, monkeypatch
):
    monkeypatch.setattr(alignments, "MOST_KEPT", 2)
    order = Order.sign(Identity.generate("submitter"), "job", parse_job(knn("ab")))
    with closing(Ledger(ledger_place, "a")) as ledger:
        ledger.jobs.add(order)
        store, other = (ledger.alignments(f, Attempt("job", "1", WHOLE)) for f in ("", "other"))
        for question in b"1", b"2", b"3", b"3":
            store.keep(question, "people", b"basis", question)
        assert store.recall(b"2", b"basis") == (b"job 1", b"2")
        assert not store.recall(b"1", b"basis") and not store.recall(b"2", b"changed")
        assert not other.recall(b"2", b"basis")
        ledger.jobs.give_up(order, FedwarrenError(CANCELLED))
        ledger.jobs.drop_ids("job")
        store.keep(b"4", "people", b"basis", b"")
        assert not any(store.recall(question, b"basis") for question in (b"2", b"3", b"4"))
