"""An attempt's checkpoints: those that it goes on from, and those that it leaves."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import takewhile

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import STARTING_OVER
from fedwarren.workers.execution.run_file import Costs
from fedwarren.workers.execution.states import pack_state, unpack_state
from fedwarren.workers.ledger.attempts import Attempt
from fedwarren.workers.ledger.store import Ledger
from fedwarren.workers.protocols.steps import State


def common_tokens(everyones: Iterable[list[str]]) -> list[str]:
    """The checkpoints that all parties hold, from the first on."""
    places = zip(*everyones, strict=False)
    return [tokens[0] for tokens in takewhile(lambda tokens: len(set(tokens)) == 1, places)]


class Resumption:
    """Implements `Keeper`. `basis` sums up the data and the rules that the results depend on."""

    def __init__(
        self,
        ledger: Ledger,
        attempt: Attempt,
        common: list[str],
        basis: Callable[[], str],
        costs: Callable[[], Costs],
    ) -> None:
        self._ledger, self._attempt, self._tokens = ledger, attempt, list(common)
        self._find_basis, self._costs = basis, costs
        self._earlier: dict[str, Costs] = {}

    @property
    def count(self) -> int:
        return len(self._tokens)

    @property
    def earlier_costs(self) -> list[Costs]:
        """What each earlier attempt had spent by its last checkpoint that was recalled."""
        return list(self._earlier.values())

    def recall(self, number: int) -> State:
        token = self._tokens[number]
        kept = unpack_state(self._ledger.checkpoints.read(self._attempt, number, token))
        if kept["basis"] != self._basis:
            self._ledger.checkpoints.drop(self._attempt)
            self._ledger.budgets.excuse(self._attempt)
            raise FedwarrenError(STARTING_OVER)
        self._earlier[token] = Costs(**kept["costs"])
        state: State = kept["state"]
        return state

    def keep(self, state: State, ahead: int) -> None:
        packed = pack_state({"state": state, "basis": self._basis, "costs": vars(self._costs())})
        self._ledger.checkpoints.keep(self._attempt, self._tokens, packed, ahead)
        self._tokens.append(self._attempt.token)

    @cached_property
    def _basis(self) -> str:
        # It costs a pass over the input, which a short job is spared.
        return self._find_basis()
