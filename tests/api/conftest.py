import pytest

import fedwarren
from tests.api.inputs import BINNING, halves


@pytest.fixture(scope="session")
def binned():
    """Each party's result of one binning job, held in memory."""
    return fedwarren.run(BINNING, halves())
