"""One member's signed and sealed mail, through the broker."""

import queue
import secrets
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any

from fedwarren.jobs.broker import Address, Broker, connect
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_SETTING
from fedwarren.jobs.errors.transport import BROKER_LOST, UNROUTABLE
from fedwarren.jobs.keys.folder import KeyFolder
from fedwarren.jobs.keys.identity import Keyring
from fedwarren.jobs.messaging import envelope
from fedwarren.jobs.messaging.messages import Body, Ping, Pong, Submission
from fedwarren.jobs.settings import MemberSettings

# How long news of a job stays good: its recipient may be away for a while.
LIFETIME_SECONDS = 90 * 86_400


def address(owner: str, inbox: str, federation: str | None) -> Address:
    return Address(owner, f"{inbox}-{federation}" if federation else inbox)


class Messenger:
    """Outlives any one connection: after a loss, call `connect` again."""

    def __init__(self, settings: MemberSettings) -> None:
        self.name = settings.name
        self.federation = settings.federation or ""
        self._settings = settings
        self._keys = KeyFolder(settings.keys)
        self._broker: Broker | None = None
        if self.keyring.name != self.name:
            detail = (
                f"The config's `name` is {self.name}, but the key in {settings.keys} belongs to "
                f"{self.keyring.name}. Correct `name` or `keys`."
            )
            raise FedwarrenError(BAD_SETTING, detail)

    @property
    def keyring(self) -> Keyring:
        return self._keys.keyring()

    @property
    def broker(self) -> Broker:
        if self._broker is None:
            raise FedwarrenError(BROKER_LOST)
        self._broker.check()
        return self._broker

    @property
    def is_connected(self) -> bool:
        try:
            return bool(self.broker)
        except FedwarrenError:
            return False

    def connect(self) -> None:
        self.close()
        url = self._settings.broker.get_secret_value()
        self._broker = connect(url, ca_file=self._settings.ca_file)

    def close(self) -> None:
        if self._broker is not None:
            self._broker.close()

    def address(self, owner: str, inbox: str) -> Address:
        return address(owner, inbox, self.federation)

    def seal(
        self,
        to: str,
        type: str,
        job_id: str,
        body: dict[str, Any],
        *,
        among: Iterable[str] = (),
        lifetime: float = LIFETIME_SECONDS,
    ) -> bytes:
        keyring, expires = self.keyring, time.time() + lifetime
        message = envelope.sign(
            keyring.identity, type, among or [to], job_id, expires, body, self.federation
        )
        return envelope.seal(keyring, to, message.signed)

    def send(self, to: str, inbox: str, sealed: bytes) -> None:
        self.broker.send(self.address(to, inbox), sealed)

    def tell(
        self,
        to: str,
        job_id: str,
        body: Body,
        *,
        among: Iterable[str] = (),
        lifetime: float = LIFETIME_SECONDS,
    ) -> None:
        """Sign and seal a message, and send it to the inbox that its type belongs in."""
        fields = body.encode(self.name)
        self.send(
            to, body.INBOX, self.seal(to, body.TYPE, job_id, fields, among=among, lifetime=lifetime)
        )

    def announce(self, to: str, inbox: str, job_id: str, body: Body) -> None:
        """Give a message to whoever listens at an inbox now. Raises `UNROUTABLE` if none does."""
        sealed = self.seal(to, body.TYPE, job_id, body.encode(self.name))
        self.broker.announce(self.address(to, inbox), sealed)

    def answer(self, to: str, ping: Ping, pong: Pong) -> None:
        """Answer a ping, if its sender still listens."""
        try:
            self.announce(to, ping.reply_to, ping.reply_to, pong)
        except FedwarrenError as error:
            if error.reason is not UNROUTABLE:
                raise

    def ping(self, to: str, seconds: float) -> Pong | None:
        """The answer of any of a party's replicas, once its `control` inbox is read this far."""
        inbox, give_up = secrets.token_hex(16), time.monotonic() + seconds
        answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        with closing(self.broker.subscribe(self.address(self.name, inbox), answers.put)):
            self.tell(to, "", Ping(inbox))
            with suppress(queue.Empty):
                while (left := give_up - time.monotonic()) > 0:
                    pong = self.open(answers.get(timeout=left))
                    if (pong.type, pong.sender, pong.job_id) == (Pong.TYPE, to, inbox):
                        return Pong.decode(pong.body)
        return None

    def open(self, sealed: bytes) -> envelope.Message:
        """Decrypt and verify. An overdue job passes, so that it can be reported as failed.

        So do a ping and its answer, which must show a wrong clock, and which change nothing.
        """
        try:
            return envelope.unseal(self.keyring, sealed, federation=self.federation)
        except envelope.Expired as expired:
            if expired.message.type not in (Submission.TYPE, Ping.TYPE, Pong.TYPE):
                raise
            return expired.message
