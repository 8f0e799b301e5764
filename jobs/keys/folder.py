"""The folder in which an organisation keeps its identity and the certificates that it trusts."""

from pathlib import Path

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.keys.identity import Certificate, Identity, Keyring


class KeyFolder:
    """`identity.key` signs. `next.key` and `retired/` only open what was sealed to them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._current = path / "identity.key"
        self._next = path / "next.key"
        self._retired = path / "retired"
        self._trusted = path / "trusted"
        self._loaded: tuple[object, Keyring] | None = None

    def keyring(self) -> Keyring:
        """The keys as they are now, so that a running worker follows every change."""
        spare, trusted = self._spare_keys(), self._trusted_files()
        # All but these two are named after their fingerprints.
        seen = _contents(self._current), _contents(self._next), spare, trusted
        if self._loaded is None or self._loaded[0] != seen:
            identity = Identity.load(self._current)
            keyring = Keyring(identity, map(Certificate.load, trusted), map(Identity.load, spare))
            self._loaded = seen, keyring
        return self._loaded[1]

    def public_file(self, name: str) -> Path:
        """Where the newest certificate lies, to be handed to others."""
        return self.path / f"{name}.crt"

    @property
    def has_identity(self) -> bool:
        return self._current.exists()

    def create(self, name: str) -> Certificate:
        if self.has_identity:
            detail = f"{self.path} already holds an identity. To replace it, use `keys rotate`."
            raise FedwarrenError(BAD_USAGE, detail)
        return self._generate(name, self._current)

    def trust(self, *certificates: Certificate) -> None:
        if (own := self.keyring().name) in [each.name for each in certificates]:
            detail = f"That certificate is in your own name, {own}. Trust only others."
            raise FedwarrenError(BAD_USAGE, detail)
        for each in certificates:
            each.save(self._trusted / f"{_stem(each)}.crt")

    def remove(self, name: str, fingerprint: str | None = None) -> list[Certificate]:
        """Stop trusting a name, or one certificate of it. One's own name means retired keys."""
        files = {path: Certificate.load(path) for path in self._trusted_files()}
        files |= {path: Identity.load(path).certificate for path in self._retired.glob("*.key")}
        removed = []
        for path, each in files.items():
            if each.name == name and (fingerprint is None or each.has_fingerprint(fingerprint)):
                path.unlink()
                removed.append(each)
        if not removed:
            detail = f"{self.path} holds no such certificate of {name}. See `fedwarren keys list`."
            raise FedwarrenError(BAD_USAGE, detail)
        return removed

    def rotate(self) -> Certificate:
        """Make the next key. It signs nothing until `switch`, so peers have time to trust it."""
        if self._next.exists():
            detail = "A new key is already waiting. Once your peers trust it, use `keys switch`."
            raise FedwarrenError(BAD_USAGE, detail)
        return self._generate(self.keyring().name, self._next)

    def switch(self) -> Certificate:
        if not self._next.exists():
            raise FedwarrenError(BAD_USAGE, "No new key is waiting. Make one with `keys rotate`.")
        old = self.keyring().identity
        retired = self._retired / f"{_stem(old.certificate)}.key"
        if not retired.exists():
            old.save(retired)
        self._next.replace(self._current)
        return self.keyring().identity.certificate

    def roles(self) -> list[tuple[Certificate, str]]:
        keyring = self.keyring()
        roles = [(keyring.identity.certificate, "own")]
        for path in self._spare_keys():
            role = "own, next" if path == self._next else "own, retired"
            roles.append((Identity.load(path).certificate, role))
        return roles + [(Certificate.load(path), "trusted") for path in self._trusted_files()]

    def _spare_keys(self) -> list[Path]:
        return [*self.path.glob(self._next.name), *sorted(self._retired.glob("*.key"))]

    def _trusted_files(self) -> list[Path]:
        return sorted(self._trusted.glob("*.crt"))

    def _generate(self, name: str, path: Path) -> Certificate:
        identity = Identity.generate(name)
        identity.save(path)
        identity.certificate.save(self.public_file(name))
        return identity.certificate


def _contents(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None  # Loading it says why, if it is needed.


def _stem(certificate: Certificate) -> str:
    return f"{certificate.name}-{certificate.digest[:8].hex()}"
