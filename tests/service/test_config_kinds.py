import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.settings import WORKER_KEYS, SubmitterSettings
from fedwarren.workers.config.checks import run_checks
from fedwarren.workers.config.settings import WorkerSettings


def test_every_key_that_only_a_worker_has_marks_its_config():
    assert WorkerSettings.model_fields.keys() - SubmitterSettings.model_fields.keys() == WORKER_KEYS


@pytest.mark.parametrize(
    ("kind", "keys", "slip"),
    [(SubmitterSettings, "", "jornal"), (WorkerSettings, "policy: {}\n", "datsets")],
)
def test_check_names_a_misspelt_key_as_the_configs_own_command_does(tmp_path, kind, keys, slip):
    config = tmp_path / "config.yaml"
    config.write_text(f"name: a\nbroker: amqp://localhost\n{keys}{slip}: x\n")
    with pytest.raises(FedwarrenError, match=slip) as loaded:
        kind.load(config)
    with pytest.raises(FedwarrenError) as checked:
        next(run_checks(config))
    assert str(checked.value) == str(loaded.value)
