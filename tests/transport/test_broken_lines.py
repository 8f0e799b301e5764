"""A line may break at any moment, even between two steps of a handshake."""

import itertools
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fedwarren.jobs.broker import Address, connect
from fedwarren.jobs.errors import Fault, FedwarrenError
from tests.support.line import Line


def use_everything(url):
    own = Address("bank", secrets.token_hex(4))
    with connect(url) as broker, closing(broker.subscribe(own, lambda _: None)):
        broker.announce(own, b"news")
        with closing(broker.consume(Address("bank", "lines"), lambda each: each.ack())):
            broker.send(Address("bank", "lines"), b"job")
        mailbox = broker.mailbox(own, [])
        try:
            mailbox.send("bank", b"data")
            mailbox.receive(1)
        finally:
            mailbox.close(1)


@pytest.mark.parametrize("mishap", [Line.cut, Line.fall_silent])
def test_a_line_that_breaks_at_any_step_gives_only_an_error_worth_retrying(rabbitmq_url, mishap):
    def error_after(last_piece):
        with Line(rabbitmq_url, heartbeat=1) as line:
            pieces = itertools.count(1)
            line.after_piece = lambda: next(pieces) == last_piece and mishap(line)
            try:
                return use_everything(line.url)
            except FedwarrenError as error:
                return error

    with Line(rabbitmq_url) as line:
        pieces = itertools.count(1)
        line.after_piece = pieces.__next__
        use_everything(line.url)
    steps = range(1, next(pieces))
    with ThreadPoolExecutor(len(steps)) as pool:
        errors = list(filter(None, pool.map(error_after, steps)))
    assert len(errors) > len(steps) / 2
    assert {error.reason.fault for error in errors} == {Fault.TRANSIENT}
