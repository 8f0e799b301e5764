"""Messages that are signed, then sealed to their recipient. docs/messages.md has the format."""

import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from nacl import bindings as sodium
from nacl.exceptions import CryptoError

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors import transport as reasons
from fedwarren.jobs.keys.identity import Identity, Keyring
from fedwarren.jobs.packing import fields_of, pack, unpack

VERSION = 2
MAX_BYTES = 8 << 20
SIGNATURE_DOMAIN = b"fedwarren/envelope/2\0"

# Anyone can write the outer layers, so they may hold little: enough for 32 keys of a recipient.
_MAX_OUTER_ITEMS = 100
# Each envelope has a key of its own, so the nonce needn't vary.
_NONCE = bytes(sodium.crypto_secretbox_NONCEBYTES)


@dataclass(frozen=True)
class Message:
    """What a sender signed. `signed` can be passed on, for any of the recipients to verify."""

    type: str
    federation: str  # empty for one that has no name
    sender: str
    recipients: tuple[str, ...]
    job_id: str
    expires: float
    body: dict[str, Any] = field(repr=False)
    signed: bytes = field(repr=False)


class Expired(FedwarrenError):
    """A message that is genuine but too old, so its job can still be marked as failed."""

    def __init__(self, message: Message) -> None:
        super().__init__(reasons.EXPIRED, party=message.sender)
        self.message = message


def sign(
    identity: Identity,
    type: str,
    recipients: Iterable[str],
    job_id: str,
    expires: float,
    body: dict[str, Any],
    federation: str = "",
) -> Message:
    """Sign a message that is good until `expires`, in seconds since 1970."""
    names, certificate = tuple(recipients), identity.certificate
    content = pack([type, federation, identity.name, names, job_id, float(expires), body])
    signature = sodium.crypto_sign(SIGNATURE_DOMAIN + content, _secret_key(identity))
    signature = signature[: sodium.crypto_sign_BYTES]
    signed = pack([VERSION, identity.name, certificate.digest, signature, content])
    _within_limit(signed)
    return Message(type, federation, identity.name, names, job_id, float(expires), body, signed)


def verify(
    keyring: Keyring,
    signed: bytes,
    now: float | None = None,
    federation: str = "",
    *,
    is_own: bool = False,
) -> Message:
    """Check that a trusted sender signed this for this reader and federation, and it is in date.

    With `is_own`, the reader must be its sender instead of a recipient.
    """
    signer, digest, signature, content = _open_layer(signed, str, bytes, bytes, bytes)
    known = keyring.certificates(signer) if signer in keyring else []
    certificate = next((each for each in known if each.digest == digest), None)
    if certificate is None:
        detail = (
            f"A message in the name of {signer[:64]!r} was signed with a certificate that "
            f"{keyring.name} does not trust ({digest[:32].hex('-', 4)})."
        )
        party = signer if known else "the sender"
        raise FedwarrenError(reasons.UNKNOWN_CERTIFICATE, detail, party=party)
    try:
        if len(signature) != sodium.crypto_sign_BYTES:
            raise CryptoError
        sodium.crypto_sign_open(signature + SIGNATURE_DOMAIN + content, certificate.public_key)
    except CryptoError:
        raise FedwarrenError(reasons.FORGED, party=signer) from None

    kind, signed_for, sender, names, job_id, expires, body = fields_of(
        unpack(content), str, str, str, list, str, float, dict
    )
    fields_of(names, *[str] * len(names))
    if sender != signer:
        detail = f"{signer} signed a message in the name of {sender[:64]!r}."
        raise FedwarrenError(reasons.FORGED, detail, party="another party")
    if signed_for != federation:
        raise FedwarrenError(reasons.WRONG_FEDERATION, party=signer)
    if keyring.name not in ([sender] if is_own else names):
        raise FedwarrenError(reasons.MISADDRESSED)
    message = Message(kind, federation, sender, tuple(names), job_id, expires, body, signed)
    if not (time.time() if now is None else now) <= expires:
        raise Expired(message)
    return message


def seal(keyring: Keyring, recipient: str, signed: bytes) -> bytes:
    """Encrypt a signed message so that any trusted key of the recipient opens it."""
    key = secrets.token_bytes(sodium.crypto_secretbox_KEYBYTES)
    locks = [
        [each.digest, sodium.crypto_box_seal(key, _box_key(each.public_key))]
        for each in keyring.certificates(recipient)
    ]
    box = sodium.crypto_secretbox_easy(signed, _NONCE, key)
    return _within_limit(pack([VERSION, locks, box]))


def unseal(
    keyring: Keyring, sealed: bytes, now: float | None = None, federation: str = ""
) -> Message:
    """Decrypt and verify. Replays pass: it is the ledger that knows what has been seen."""
    locks, box = _open_layer(sealed, list, bytes)
    sealed_keys = dict(fields_of(lock, bytes, bytes) for lock in locks)
    own = next((own for own in keyring.identities if own.certificate.digest in sealed_keys), None)
    if own is None:
        raise FedwarrenError(reasons.MISADDRESSED)
    try:
        key = sodium.crypto_box_seal_open(
            sealed_keys[own.certificate.digest],
            _box_key(own.certificate.public_key),
            sodium.crypto_sign_ed25519_sk_to_curve25519(_secret_key(own)),
        )
        signed = sodium.crypto_secretbox_open_easy(box, _NONCE, key)
    except (CryptoError, ValueError):
        raise FedwarrenError(reasons.ALTERED) from None
    return verify(keyring, signed, now, federation)


def _open_layer(packed: bytes, *types: type) -> list[Any]:
    layer = unpack(_within_limit(packed), _MAX_OUTER_ITEMS)
    if isinstance(layer, list) and layer and isinstance(layer[0], int) and layer[0] != VERSION:
        raise FedwarrenError(reasons.WRONG_VERSION)
    return fields_of(layer, int, *types)[1:]


def _within_limit(packed: bytes) -> bytes:
    if len(packed) > MAX_BYTES:
        raise FedwarrenError(reasons.OVERSIZED)
    return packed


def _secret_key(identity: Identity) -> bytes:
    return identity.seed + identity.certificate.public_key


def _box_key(public_key: bytes) -> bytes:
    return sodium.crypto_sign_ed25519_pk_to_curve25519(public_key)
