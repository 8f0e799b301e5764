"""Tests everything that a config relies on."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_SETTING, NO_ID
from fedwarren.jobs.keys.folder import KeyFolder
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.settings import MemberSettings, SubmitterSettings, is_workers_file
from fedwarren.jobs.spec.fields import column_key, column_keys
from fedwarren.jobs.terminal import counted
from fedwarren.workers.config.peer_check import PeerCheck
from fedwarren.workers.config.policy import DatasetRule
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.ledger.store import Ledger
from fedwarren.workers.protocols.dataset import Dataset
from fedwarren.workers.tables import open_dataset
from fedwarren.workers.tables.results import open_results

Finding = tuple[str, str | FedwarrenError]


def run_checks(config: Path) -> Iterator[Finding]:
    """Each thing tested, with what was found or what is wrong."""
    is_worker = is_workers_file(config)
    settings = (WorkerSettings if is_worker else SubmitterSettings).load(config)
    yield "config", f"{settings.name}, a {'worker' if is_worker else 'submitter'}"
    with closing(Messenger(settings)) as messenger:
        yield "keys", messenger.keyring.identity.certificate.fingerprint
        if isinstance(settings, WorkerSettings):
            yield from _check_party(settings, messenger)
        yield _try("broker", partial(_connect, messenger))
        if messenger.is_connected:
            yield from _check_peers(settings, messenger)


def _try(subject: str, test: Callable[[], str]) -> Finding:
    try:
        return subject, test()
    except FedwarrenError as error:
        return subject, error


def _connect(messenger: Messenger) -> str:
    messenger.connect()
    return f"connected to {messenger.broker.software}"


def _check_party(settings: WorkerSettings, messenger: Messenger) -> Iterator[Finding]:
    def ledger() -> str:
        with closing(Ledger(settings.ledger_place, settings.name)) as opened:
            return counted(sum(count for *_, count in opened.jobs.counts()), "job")

    def results() -> str:
        open_results(settings.results, settings.name).check()
        return "writable"

    def dataset(name: str) -> str:
        rule = settings.policy.datasets.get(name)
        table = open_dataset(settings.datasets[name], rule.known_columns if rule else [])
        if rule:
            _check_rule(name, rule, table)
        offered = "none" if rule is None else "all" if rule.columns is None else len(rule.columns)
        size = f"{counted(table.rows, 'row')} and {counted(len(table.columns), 'column')}"
        return f"{size}, {offered} offered"

    def submitter(name: str) -> str:
        return ", ".join(each.fingerprint for each in messenger.keyring.certificates(name))

    yield _try("ledger", ledger)
    yield _try("results", results)
    for name in settings.datasets:
        yield _try(f"dataset {name}", partial(dataset, name))
    for name in settings.policy.submitters:
        yield _try(f"submitter {name}", partial(submitter, name))


def _check_rule(name: str, rule: DatasetRule, table: Dataset) -> None:
    if rule.id is None:
        detail = (
            f"Its jobs are refused until `policy.datasets.{name}` has an `id`. Add `id: COLUMN`, "
            "or `id: []` if every row is another person and no column names them."
        )
        raise FedwarrenError(NO_ID, detail, column=name)
    for column in [*(rule.columns or []), *rule.id, *rule.labels, *rule.weights]:
        table.kind(column)  # raises if it is missing
    for column in [*rule.labels, *rule.weights]:
        if rule.columns is not None and column_key(column) not in column_keys(rule.columns):
            detail = f"Jobs cannot use '{column}' until `policy.datasets.{name}.columns` lists it."
            raise FedwarrenError(BAD_SETTING, detail)


def _check_peers(settings: MemberSettings, messenger: Messenger) -> Iterator[Finding]:
    if isinstance(settings, WorkerSettings):
        peers, check = settings.policy.peers, PeerCheck(messenger, is_party=True)
    else:
        roles = KeyFolder(settings.keys).roles()
        peers = sorted({each.name for each, how in roles if how == "trusted"})
        check = PeerCheck(messenger, is_party=False)
    for peer in peers:
        yield _try(f"peer {peer}", partial(check.ask, peer))
