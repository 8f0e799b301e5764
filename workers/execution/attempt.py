"""One party's part in one attempt: gather the parties, run a step, and keep what it gives."""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import INPUT_CHANGED
from fedwarren.jobs.messaging.messages import Invite
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.workers.channel import Mesh
from fedwarren.workers.commit.protocol import promise, vote
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.execution.discretion import make_discreet
from fedwarren.workers.execution.offered import OfferedColumns
from fedwarren.workers.execution.orders import Assignment, PhaseUpdate, as_known
from fedwarren.workers.execution.outlook import Outlook
from fedwarren.workers.execution.resuming import Resumption, common_tokens
from fedwarren.workers.execution.run_file import Costs, run_fields
from fedwarren.workers.execution.states import pack_state, unpack_state
from fedwarren.workers.ledger.attempts import FINISH, PREPARE, WHOLE
from fedwarren.workers.ledger.store import Ledger
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.protocols.dataset import Dataset
from fedwarren.workers.protocols.guard import Guard
from fedwarren.workers.protocols.registry import steps_of
from fedwarren.workers.protocols.steps import Context, Outcome, Phase, State
from fedwarren.workers.tables import open_dataset
from fedwarren.workers.tables.dataset import TableDataset
from fedwarren.workers.tables.digest import start_digest
from fedwarren.workers.tables.results import ResultStore, open_results

PROGRESS_SECONDS = 0.5
INVITATION_SECONDS = 3600.0  # far more than it is of use, to allow for clocks


class AttemptRun:
    def __init__(
        self,
        assignment: Assignment,
        settings: WorkerSettings,
        ledger: Ledger,
        messenger: Messenger,
        tell: Callable[[PhaseUpdate], None],
    ) -> None:
        self._order, self._attempt = assignment.order, assignment.attempt
        self._patience = assignment.patience
        self._settings, self._ledger = settings, ledger
        self._messenger, self._tell = messenger, tell
        self._mesh: Mesh | None = None
        self._aborted: FedwarrenError | None = None
        self._began = self._told = 0.0
        self._phases: set[Phase] = set()
        self._queries = 0
        self._tables: dict[str, TableDataset] = {}
        self._inputs: dict[str, str] = {}
        self._digests: dict[str, Callable[[], str | None]] = {}
        self._resumption: Resumption | None = None
        self._outlook = Outlook()
        self._shared_names: set[str] = set()

    def abort(self, error: FedwarrenError) -> None:
        """From any thread: stop at the next message or report of progress."""
        self._aborted = error
        if self._mesh:
            self._mesh.abort(error)

    def drop_data(self) -> None:
        """Let go of the tables. The run itself lives on until the next one arrives."""
        self._tables, self._digests, self._resumption = {}, {}, None

    def carry_out(self) -> None:
        """Return once this party's result is kept and, at the leader, once everyone's is."""
        order, messenger = self._order, self._messenger
        limits = {"timeout": order.deadline - time.time(), "silence": self._settings.peer_timeout}
        with Mesh(
            messenger.broker,
            messenger.keyring,
            order.parties,
            order.binding,
            self._attempt.token,
            **limits,
        ) as self._mesh:
            try:
                parties = self._gather(self._mesh)
                self._run_step(self._start(parties))
                vote(parties, order.leader)
                self._mesh.close(wait=parties.name != order.leader)
            except Exception as cause:
                error = as_known(cause)
                make_discreet(error, order.job, self._settings, self._shared_names)
                # The detail is on record before any peer can end the job.
                with suppress(FedwarrenError):
                    self._ledger.attempts.fail(self._attempt, error)
                self._mesh.close(error)
                raise

    def _gather(self, mesh: Mesh) -> Parties:
        order, attempt = self._order, self._attempt
        if self._aborted:
            raise self._aborted
        place = order.parties.index(self._messenger.name)
        for guest in order.parties[place + 1 : place + 2]:
            invite = Invite(
                order.signed, attempt.token, attempt.step, attempt.earlier, self._patience
            )
            self._messenger.tell(
                guest, order.job_id, invite, among=order.parties, lifetime=INVITATION_SECONDS
            )
        return mesh.open(self._patience, expected=order.parties[:place])

    def _start(self, parties: Parties) -> Context:
        job, policy = self._order.job, self._settings.policy
        # The policy may have been reloaded since the job was admitted.
        policy.check(self._order, parties.name)
        # No party is charged before it has heard from all, and so before all can store results.
        self._results.check()
        own = policy.disclosures_for(job), self._ledger.checkpoints.tokens(self._attempt)
        openings = parties.share_value("opening", own, tuple[list[Disclosure], list[str]])
        offers = {name: offer for name, (offer, _) in openings.items()}
        common = common_tokens(tokens for _, tokens in openings.values())
        allowed = frozenset.intersection(*map(frozenset, offers.values()))
        allowances = policy.allowances(job, "jobs"), policy.allowances(job, "queries")
        self._ledger.budgets.charge_attempt(self._attempt, *allowances, len(common))
        self._ledger.attempts.start(self._attempt)
        self._began = time.time()
        datasets: dict[str, Dataset] = {}
        names_of = self._settings.names_of_table
        guards = {
            name: Guard(
                rule.id or [],
                rule.floor,
                self._ledger.boundaries(*names_of(name)),
                policy.labels_and_weights(names_of(name)),
            )
            for name, rule in policy.datasets.items()
            if name in job.datasets
        }
        context = Context(
            parties,
            datasets,
            guards,
            allowed,
            self._progress,
            self._charge_queries,
            offers,
            self._shared_names,
            charge_vertical=self._charge_vertical,
            alignments=self._ledger.alignments(self._messenger.federation, self._attempt),
        )
        context.keeper = self._resumption = Resumption(
            self._ledger,
            self._attempt,
            common,
            lambda: self._basis(context),
            lambda: Costs.of(context, self._began),
        )
        with context.phase("read"):
            for name in job.datasets:
                rule = policy.datasets[name]
                table = open_dataset(self._settings.datasets[name], rule.known_columns)
                table = table.one_row_each(job.id_columns) if job.aligns else table
                columns = rule.columns
                self._tables[name] = table
                if self._attempt.step in (WHOLE, FINISH):
                    path = self._settings.datasets[name].path
                    self._digests[name] = start_digest(path, table.checksum)
                # It costs a pass over the input, and matters only where steps read it apart.
                if self._attempt.step != WHOLE:
                    self._inputs[name] = table.fingerprint
                datasets[name] = table if columns is None else OfferedColumns(table, columns)
        return context

    @cached_property
    def _results(self) -> ResultStore:
        return open_results(self._settings.results, self._settings.name)

    def _basis(self, context: Context) -> str:
        """A digest of all that this party's results depend on, beside the job."""
        rules = self._settings.policy.datasets
        sources = {
            name: [table.fingerprint, rules[name].model_dump(mode="json", exclude={"budget"})]
            for name, table in self._tables.items()
        }
        return hashlib.sha256(json.dumps([sources, context.offers]).encode()).hexdigest()

    def _costs(self, context: Context) -> list[Costs]:
        """Of this attempt, and of the finished batches of those that it went on from."""
        earlier = self._resumption.earlier_costs if self._resumption else []
        return [*earlier, Costs.of(context, self._began)]

    def _run_step(self, context: Context) -> None:
        job, step = self._order.job, self._attempt.step
        steps = steps_of(job.kind)
        if step == WHOLE:
            self._stage(steps.run(job, context), context, [])
        elif step == PREPARE:
            self._keep(steps.prepare(job, context), context)
        elif step == FINISH:
            earlier = [self._recall(name) for name in [PREPARE, *map(str, range(job.shards))]]
            plan, *parts = (state for state, _ in earlier)
            outcome = steps.finish(job, context, plan, parts)
            self._stage(outcome, context, [each for _, costs in earlier for each in costs])
        else:
            self._keep(steps.work(job, context, self._recall(PREPARE)[0], int(step)), context)

    def _keep(self, state: State, context: Context) -> None:
        costs = list(map(vars, self._costs(context)))
        packed = pack_state({"state": state, "inputs": self._inputs, "costs": costs})
        self._ledger.attempts.keep_state(self._attempt, packed, self._inputs)

    def _recall(self, step: str) -> tuple[State, list[Costs]]:
        token = self._attempt.earlier.get(step, "")
        kept = unpack_state(self._ledger.attempts.state(self._order.job_id, token))
        if kept["inputs"] != self._inputs:
            raise FedwarrenError(INPUT_CHANGED)
        return kept["state"], [Costs(**each) for each in kept["costs"]]

    def _stage(self, outcome: Outcome, context: Context, earlier: list[Costs]) -> None:
        name = self._messenger.name
        self._progress("write", 0)

        def describe(seconds: float) -> dict[str, Any]:
            context.seconds["write"] = context.seconds.get("write", 0) + seconds
            costs = [*earlier, *self._costs(context)]
            datasets = {
                dataset: table.facts | {"sha256": self._digests[dataset]()}
                for dataset, table in self._tables.items()
            }
            return run_fields(self._order, name, outcome, costs, datasets)

        promise(self._ledger, self._results, self._attempt, outcome, describe, self._inputs)

    def _charge_queries(self, queries: int) -> None:
        self._queries += queries
        allowances = self._settings.policy.allowances(self._order.job, "queries")
        self._ledger.budgets.charge_queries(self._attempt, self._queries, allowances)

    def _charge_vertical(self, is_opening: bool) -> None:
        allowances = self._settings.policy.allowances(self._order.job, "vertical_jobs")
        self._ledger.budgets.charge_vertical(self._attempt, allowances, is_opening)

    def _progress(self, phase: Phase, done: float) -> None:
        assert self._mesh and self._resumption
        self._mesh.check()
        now, is_new = time.time(), phase not in self._phases
        if is_new or now - self._told >= PROGRESS_SECONDS:
            outlook = self._outlook.describe(phase, done, self._mesh.traffic)
            self._tell(PhaseUpdate(phase, done, is_new, self._resumption.count > 0, outlook))
            self._phases.add(phase)
            self._told = now
