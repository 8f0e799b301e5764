from contextlib import closing

from jobs.documents import parse_job
from jobs.errors import FedwarrenError
from jobs.identity import Identity
from jobs.ledger import Ledger
from jobs.messages import Order
from jobs.reasons.data import UNREADABLE_TABLE
from tests.support.workloads import align


def test_postgresql_records_an_error_that_quotes_a_nul(postgres_url):
    order = Order.sign(Identity.generate("submitter"), "job", parse_job(align("ab")))
    error = FedwarrenError(UNREADABLE_TABLE, "The cell x\0y is odd.", column="x\0y")
    with closing(Ledger(postgres_url, "a")) as ledger:
        ledger.jobs.add(order)
        ledger.attempts.fail(ledger.steps.claim(order, "replica").attempt, error)
        assert ledger.jobs.give_up(order, error)
        assert str(ledger.jobs.get("job").error) == "The cell x y is odd."
