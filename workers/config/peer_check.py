"""Asks other members' workers about whatever would make a job with them fail."""

import time

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import NOT_WELL
from fedwarren.jobs.messaging.clocks import wrong_clock
from fedwarren.jobs.messaging.messages import Pong
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.workers.mpc.parameters import PROTOCOL_VERSION

ANSWER_SECONDS = 3.0


class PeerCheck:
    def __init__(self, messenger: Messenger, is_party: bool) -> None:
        self._messenger, self._is_party = messenger, is_party
        # A submitter speaks no protocol, so it holds the parties to the first that answers.
        self._speaker = (messenger.name, PROTOCOL_VERSION) if is_party else None

    def ask(self, peer: str) -> str:
        """What the peer's answer shows, or an error with all that is wrong."""
        sent, start = time.time(), time.monotonic()
        pong = self._messenger.ping(peer, ANSWER_SECONDS)
        seconds = time.monotonic() - start
        if pong is None:
            detail = (
                f"No answer. Check that its worker runs, that it trusts {self._messenger.name}'s "
                "certificate, and that both have the same `federation` and release."
            )
            raise FedwarrenError(NOT_WELL, detail)
        clock = wrong_clock(peer, pong.clock, sent, sent + seconds)
        faults = [self._listing(pong), self._protocol(peer, pong), clock]
        if any(faults):
            raise FedwarrenError(NOT_WELL, " ".join(filter(None, faults)), party=peer)
        return f"answered in {seconds * 1000:.0f} ms, with protocol version {pong.protocol}"

    def _listing(self, pong: Pong) -> str | None:
        if pong.as_peer if self._is_party else pong.as_submitter:
            return None
        key = "peers" if self._is_party else "submitters"
        return f"It answers, but its `policy.{key}` does not list {self._messenger.name}."

    def _protocol(self, peer: str, pong: Pong) -> str | None:
        speaker, version = self._speaker = self._speaker or (peer, pong.protocol)
        if pong.protocol == version:
            return None
        return (
            f"{peer} speaks protocol version {pong.protocol}, and {speaker} version {version}. "
            "Run the same release of fedwarren at every party."
        )
