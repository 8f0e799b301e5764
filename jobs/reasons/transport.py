"""Why messages fail to get through."""

from jobs.errors import Fault, Reason

BAD_MESSAGE = Reason(
    "bad-message",
    Fault.PASSING,
    "A message from {party} was not what the protocol expects. "
    "Check that all parties run the same version of fedwarren.",
)
