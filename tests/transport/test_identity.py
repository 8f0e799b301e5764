import itertools
import ssl

import pytest

from fedwarren.jobs.errors import transport as reasons
from fedwarren.jobs.keys.identity import Certificate, Identity, Keyring
from tests.support.transport import raises

BANK = Identity.generate("bank")


def test_an_identity_is_saved_for_its_owner_alone_and_loads_again(tmp_path):
    path = tmp_path / "keys" / "identity.pem"
    BANK.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert Identity.load(path) == BANK
    assert list(path.parent.iterdir()) == [path]


def test_a_key_is_never_overwritten(tmp_path):
    BANK.save(tmp_path / "key")
    with raises(reasons.BAD_KEY_FILE):
        Identity.generate("bank").save(tmp_path / "key")
    assert Identity.load(tmp_path / "key") == BANK


def test_a_key_that_others_can_read_is_refused(tmp_path):
    BANK.save(tmp_path / "key")
    (tmp_path / "key").chmod(0o640)
    with raises(reasons.BAD_KEY_FILE) as caught:
        Identity.load(tmp_path / "key")
    assert "chmod 600" in str(caught.value)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.replace("version 1", "version 2"),
        lambda text: text[:100],
        lambda text: text.replace(BANK.certificate.pem, ""),
        lambda text: text.replace(BANK.certificate.pem, Identity.generate("bank").certificate.pem),
    ],
    ids=["later version", "cut off", "no certificate", "another certificate"],
)
def test_a_damaged_identity_is_refused(tmp_path, damage):
    path = tmp_path / "key"
    BANK.save(path)
    path.write_text(damage(path.read_text()))
    with raises(reasons.BAD_KEY_FILE):
        Identity.load(path)


def test_a_certificate_keeps_its_fingerprint_through_a_windows_mail(tmp_path):
    mailed = "\ufeffHere it is:\n\n" + BANK.certificate.pem + "\nRegards\n"
    (tmp_path / "bank.crt").write_text(mailed, encoding="utf-8", newline="\r\n")
    assert Certificate.load(tmp_path / "bank.crt") == BANK.certificate


def test_a_certificate_with_any_byte_changed_is_refused():
    # The signature's count of unused bits can be 4 only if its last four bits are 0.
    fresh = (Identity.generate("bank").certificate.der for _ in itertools.count())
    der = next(der for der in fresh if der[-1] % 16 == 0)
    for place in range(len(der)):
        changed = der[:place] + bytes([der[place] ^ 0x04]) + der[place + 1 :]
        with raises(reasons.BAD_KEY_FILE):
            Certificate.from_pem(ssl.DER_cert_to_PEM_cert(changed).encode())


def test_a_fingerprint_matches_in_any_spelling_but_only_in_full():
    certificate = BANK.certificate
    assert certificate.has_fingerprint(certificate.fingerprint)
    assert certificate.has_fingerprint(certificate.digest.hex(":").upper())
    assert not certificate.has_fingerprint(certificate.fingerprint[:-9])
    assert not certificate.has_fingerprint("")


def test_printing_an_identity_shows_no_secret():
    assert repr(BANK) == "Identity(certificate=Certificate(name='bank'))"


@pytest.mark.parametrize("name", ["", "../bank", "a.b", "bank\n", "x" * 65])
def test_a_name_that_is_no_safe_folder_or_queue_is_refused(name):
    with raises(reasons.BAD_KEY_FILE):
        Identity.generate(name)


def test_a_keyring_names_the_party_it_has_no_certificate_for():
    with raises(reasons.UNKNOWN_CERTIFICATE, party="telco"):
        Keyring(BANK, []).certificates("telco")
