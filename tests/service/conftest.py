from contextlib import ExitStack

import pytest

from tests.support.federation import Federation
from tests.support.workloads import make_tables


@pytest.fixture
def federate(tmp_path, request):
    """Makes a federation on RabbitMQ, whose workers are yet to be started."""
    with ExitStack() as stack:

        def make(tables=None, broker=None, **options):
            broker = broker or request.getfixturevalue("rabbitmq_url")
            federation = Federation(tmp_path, tables or make_tables("ab"), broker, **options)
            return stack.enter_context(federation)

        yield make


@pytest.fixture(scope="session")
def trio(tmp_path_factory, rabbitmq_urls):
    """Running workers of a, b and c, for tests that leave them as they found them."""
    folder = tmp_path_factory.mktemp("trio")
    with Federation(folder, make_tables("abc"), next(rabbitmq_urls)) as federation:
        federation.start()
        yield federation
