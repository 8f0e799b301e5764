import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import UNREADABLE_TABLE
from fedwarren.jobs.keys.identity import Identity
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.spec.documents import parse_job
from fedwarren.workers.ledger.database import Database
from fedwarren.workers.ledger.store import Ledger
from tests.support.workloads import align


def test_postgresql_records_an_error_that_quotes_a_nul(postgres_url):
    order = Order.sign(Identity.generate("submitter"), "job", parse_job(align("ab")))
    error = FedwarrenError(UNREADABLE_TABLE, "The cell x\0y is odd.", column="x\0y")
    with closing(Ledger(postgres_url, "a")) as ledger:
        ledger.jobs.add(order)
        ledger.attempts.fail(ledger.leases.claim(order, "replica").attempt, error)
        assert ledger.jobs.give_up(order, error)
        assert str(ledger.jobs.get("job").error) == "The cell x y is odd."


def test_boundaries_are_kept_apart_by_dataset_label_and_column(ledger_place):
    first, second = [(1.5, ""), (float("inf"), "é\0")], [(0.5, "")]
    with closing(Ledger(ledger_place, "a")) as ledger:
        store = ledger.boundaries("loans")
        assert not store.extend("bad", {"x\0": 0, "y": 0}, {"x\0": first, "y": []})
        seen = {"x\0": 0, "y": 0}
        assert store.extend("bad", seen, {"x\0": [], "y": second}) == {"x\0"}
        assert not store.extend("bad", {"x\0": 2}, {"x\0": second})
        assert store.read("bad", ["x\0", "y", "z"]) == {"x\0": first + second, "y": second, "z": []}
        assert store.read("other", ["y"]) == ledger.boundaries("people").read("bad", ["y"])
        assert store.read("other", ["y"]) == {"y": []}


def test_of_two_replicas_that_extend_the_same_boundaries_one_is_told_to_look_again(ledger_place):
    turns, together = 20, threading.Barrier(2, timeout=60)

    def extend(replica):
        won = []
        with closing(Ledger(ledger_place, "a")) as ledger:
            store = ledger.boundaries("loans")
            for turn in range(turns):
                together.wait()
                seen = {"x": len(store.read("bad", ["x"])["x"])}
                together.wait()
                if not store.extend("bad", seen, {"x": [(turn, replica)]}):
                    won.append((turn, replica))
        return won

    with ThreadPoolExecutor(2) as pool:
        accepted = sorted(each for won in pool.map(extend, "pq") for each in won)
    assert [turn for turn, _ in accepted] == list(range(turns))
    with closing(Ledger(ledger_place, "a")) as ledger:
        assert ledger.boundaries("loans").read("bad", ["x"]) == {"x": accepted}


def test_a_postgresql_ledger_leaves_nothing_in_its_session_for_a_pooler_to_lose(postgres_url):
    timeout = "SHOW idle_in_transaction_session_timeout"
    with closing(Database(postgres_url, "a")) as database:
        for _ in range(10):
            with database.read() as connection:
                assert connection.exec_driver_sql(timeout).scalar() == "30s"
        with database.read() as connection:
            connection.exec_driver_sql("COMMIT")
            assert connection.exec_driver_sql(timeout).scalar() == "0"
            assert not connection.exec_driver_sql("SELECT * FROM pg_prepared_statements").all()
