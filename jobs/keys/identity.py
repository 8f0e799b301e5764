"""An organisation's key, and the certificates that it trusts."""

import hashlib
import re
import ssl
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.transport import BAD_KEY_FILE, UNKNOWN_CERTIFICATE
from fedwarren.jobs.spec.fields import NAME, NAME_RULE
from fedwarren.jobs.storage.files import atomic_file

IDENTITY_HEADING = b"fedwarren identity, version 1. Keep this file secret.\n"
MAX_FILE_BYTES = 1 << 16

_UNREADABLE = (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm, x509.InvalidVersion)


@dataclass(frozen=True)
class Certificate:
    """A name and a public key, self-signed. It means something only to those who pinned it."""

    name: str
    der: bytes = field(repr=False)
    public_key: bytes = field(repr=False)

    @classmethod
    def from_pem(cls, pem: bytes, source: object = "The text") -> Self:
        from cryptography.hazmat.primitives.serialization import Encoding

        try:
            parsed = x509.load_pem_x509_certificate(pem)
            parsed.verify_directly_issued_by(parsed)
            [name] = parsed.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
            key = parsed.public_key()
            der = parsed.public_bytes(Encoding.DER)
            # The count of unused bits before the signature is not signed, and `cryptography`
            # ignores it. Any count but 0 would give one certificate a second fingerprint.
            unaltered = der.endswith(b"\0" + parsed.signature)
            if unaltered and isinstance(key, Ed25519PublicKey) and NAME.fullmatch(str(name.value)):
                return cls(str(name.value), der, key.public_bytes_raw())
        except _UNREADABLE:
            pass
        detail = f"{source} is not a fedwarren certificate. Ask its owner for a new copy."
        raise FedwarrenError(BAD_KEY_FILE, detail)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.from_pem(_read(path), path)

    def save(self, path: Path) -> None:
        _write(path, self.pem.encode(), 0o644, replace=True)

    @property
    def pem(self) -> str:
        return ssl.DER_cert_to_PEM_cert(self.der)

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(self.der).digest()

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of the certificate, for people to compare."""
        return self.digest.hex("-", 4)

    def has_fingerprint(self, typed: str) -> bool:
        """Compare in full, whatever the letter case and separators."""
        return re.sub(r"[\s:-]", "", typed).lower() == self.digest.hex()


@dataclass(frozen=True)
class Identity:
    """An Ed25519 key and its certificate."""

    certificate: Certificate
    seed: bytes = field(repr=False)

    @classmethod
    def generate(cls, name: str) -> Self:
        from cryptography.hazmat.primitives.serialization import Encoding

        if not NAME.fullmatch(name):
            detail = f"{name!r} cannot be a name. Use {NAME_RULE}."
            raise FedwarrenError(BAD_KEY_FILE, detail)
        key, serial = Ed25519PrivateKey.generate(), x509.random_serial_number()
        # TLS looks pinned certificates up by subject, so an owner's old and new ones must differ.
        subject = x509.Name(
            [
                x509.NameAttribute(x509.NameOID.COMMON_NAME, name),
                x509.NameAttribute(x509.NameOID.SERIAL_NUMBER, f"{serial:x}"),
            ]
        )
        # Trust ends when a peer removes the certificate, not on a date.
        always = datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
        signed = (
            x509.CertificateBuilder(subject, subject, key.public_key(), serial, *always)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .sign(key, None)
        )
        return cls(Certificate.from_pem(signed.public_bytes(Encoding.PEM)), key.private_bytes_raw())

    @classmethod
    def load(cls, path: Path) -> Self:
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        text = _read(path)
        try:
            key = load_pem_private_key(text, None)
        except _UNREADABLE:
            key = None
        if not text.startswith(IDENTITY_HEADING.strip()) or not isinstance(key, Ed25519PrivateKey):
            detail = f"{path} is not an identity that this version of fedwarren can read."
            raise FedwarrenError(BAD_KEY_FILE, detail)
        if path.stat().st_mode & 0o077:
            detail = f"Others have access to the private key {path}. Run `chmod 600` on it."
            raise FedwarrenError(BAD_KEY_FILE, detail)
        certificate = Certificate.from_pem(text, path)
        if certificate.public_key != key.public_key().public_bytes_raw():
            detail = f"The key and the certificate in {path} do not belong together."
            raise FedwarrenError(BAD_KEY_FILE, detail)
        return cls(certificate, key.private_bytes_raw())

    def save(self, path: Path) -> None:
        """Write a new file that only its owner can read. An existing key is never overwritten."""
        text = IDENTITY_HEADING + self.private_pem() + self.certificate.pem.encode()
        _write(path, text, 0o600, replace=False)

    def private_pem(self) -> bytes:
        from cryptography.hazmat.primitives import serialization as forms

        return Ed25519PrivateKey.from_private_bytes(self.seed).private_bytes(
            forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption()
        )

    @property
    def name(self) -> str:
        return self.certificate.name


class Keyring:
    """One's own identity and the certificates that one trusts, one's own among them.

    During a rotation a name has several certificates, and `retired` identities still open what
    was sealed to them.
    """

    def __init__(
        self, identity: Identity, trusted: Iterable[Certificate], retired: Iterable[Identity] = ()
    ) -> None:
        self.identity = identity
        self.name = identity.name
        self.identities = [identity, *retired]
        self._by_name: dict[str, list[Certificate]] = {}
        for certificate in dict.fromkeys([*(own.certificate for own in self.identities), *trusted]):
            self._by_name.setdefault(certificate.name, []).append(certificate)

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    @property
    def names(self) -> list[str]:
        return list(self._by_name)

    def certificates(self, name: str) -> list[Certificate]:
        if name not in self:
            detail = f"{self.name} trusts no certificate of {name}. Add one with `fedwarren keys`."
            raise FedwarrenError(UNKNOWN_CERTIFICATE, detail, party=name)
        return self._by_name[name]


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise FedwarrenError(BAD_KEY_FILE, f"Cannot read {path}: {error.strerror}.") from None


def _write(path: Path, text: bytes, mode: int, *, replace: bool) -> None:
    try:
        with atomic_file(path, mode=mode, replace=replace) as file:
            file.write(text)
    except OSError as error:
        raise FedwarrenError(BAD_KEY_FILE, f"Cannot write {path}: {error.strerror}.") from None
