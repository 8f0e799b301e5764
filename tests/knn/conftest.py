import pytest

from fedwarren.workers.protocols.knn import passes


@pytest.fixture(autouse=True, scope="module")
def shallow_first_pass():
    """Send small tables through the passes that large ones take."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passes, "SMALL_JOB", 0)
        yield
