import dataclasses
import json
import random
import time
import tracemalloc
from pathlib import Path

import pytest
from nacl.signing import SigningKey

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors import transport as reasons
from fedwarren.jobs.keys.identity import Certificate, Identity, Keyring
from fedwarren.jobs.messaging import envelope
from fedwarren.jobs.messaging.envelope import Expired, seal, sign, unseal, verify
from fedwarren.jobs.packing import pack, unpack
from tests.support.transport import keyrings, raises

KEYS = keyrings(["analyst", "bank", "telco", "insurer"])
ANALYST, BANK, TELCO, INSURER = KEYS.values()
VECTORS = json.loads(Path(__file__).with_name("envelope_vectors.json").read_text())


def frozen_keyring(name):
    identities = {
        owner: Identity(
            Certificate.from_pem(key["certificate"].encode()), bytes.fromhex(key["seed"])
        )
        for owner, key in VECTORS["keys"].items()
    }
    return Keyring(identities[name], [each.certificate for each in identities.values()])


# Tests that damage a message start from these, so that each run meets the same bytes.
SEALED, SIGNED = bytes.fromhex(VECTORS["sealed"]), bytes.fromhex(VECTORS["signed"])
READER = frozen_keyring("bank")
AS_THEN = VECTORS["now"], VECTORS["message"]["federation"]


def job(identity=ANALYST.identity, life=3600, body=None):
    body = body or {"kind": "planted-secret"}
    return sign(identity, "job", ["bank", "telco"], "job-1", time.time() + life, body)


def signed_as_is(content, identity):
    signature = SigningKey(identity.seed).sign(envelope.SIGNATURE_DOMAIN + content).signature
    return pack([2, identity.name, identity.certificate.digest, signature, content])


def test_only_the_recipient_can_read_a_sealed_message():
    message = job()
    sealed = seal(ANALYST, "bank", message.signed)
    assert unseal(BANK, sealed) == message
    assert not any(word in sealed for word in (b"planted", b"job-1", b"analyst"))
    with raises(reasons.MISADDRESSED):
        unseal(TELCO, sealed)


def test_a_job_passed_on_in_an_invitation_is_verified_by_the_next_party():
    message = job()
    body = {"job": unseal(BANK, seal(ANALYST, "bank", message.signed)).signed}
    invitation = sign(BANK.identity, "invite", ["telco"], "job-1", message.expires, body)
    inner = verify(TELCO, unseal(TELCO, seal(BANK, "telco", invitation.signed)).body["job"])
    assert (inner.sender, inner.signed) == ("analyst", message.signed)


def test_a_recipient_cannot_pass_a_message_on_to_someone_it_does_not_name():
    with raises(reasons.MISADDRESSED):
        unseal(INSURER, seal(BANK, "insurer", job().signed))


def test_an_unknown_certificate_is_refused_even_under_a_trusted_name():
    for name in ("analyst", "stranger"):
        with raises(reasons.UNKNOWN_CERTIFICATE):
            verify(BANK, job(Identity.generate(name)).signed)


def test_a_message_signed_with_another_key_or_changed_since_is_forged():
    forger = dataclasses.replace(ANALYST.identity, seed=TELCO.identity.seed)
    for signed in (job(forger).signed, job().signed.replace(b"job-1", b"job-2")):
        with raises(reasons.FORGED, party="analyst"):
            verify(BANK, signed)


def test_a_trusted_party_cannot_sign_in_the_name_of_another():
    with raises(reasons.FORGED):
        verify(BANK, signed_as_is(unpack(job().signed)[-1], TELCO.identity))


def test_an_expired_message_is_refused_but_says_which_job_it_was():
    with pytest.raises(Expired) as caught:
        unseal(BANK, seal(ANALYST, "bank", job(life=-1).signed))
    assert (caught.value.reason, caught.value.message.job_id) == (reasons.EXPIRED, "job-1")
    with raises(reasons.EXPIRED):
        verify(BANK, job(life=float("nan")).signed)


def test_a_message_cut_off_anywhere_is_refused():
    for length in range(len(SEALED)):
        with raises(reasons.CUT_OFF):
            unseal(READER, SEALED[:length], *AS_THEN)


def test_a_message_with_any_bit_changed_is_refused():
    for place in range(8 * len(SEALED)):
        changed = bytearray(SEALED)
        changed[place // 8] ^= 1 << place % 8
        with pytest.raises(FedwarrenError):
            unseal(READER, bytes(changed), *AS_THEN)


def test_an_oversized_message_is_neither_made_nor_read():
    with raises(reasons.OVERSIZED):
        job(body={"ids": bytes(envelope.MAX_BYTES)})
    with raises(reasons.OVERSIZED):
        unseal(BANK, bytes(envelope.MAX_BYTES + 1))


def test_during_a_rotation_old_and_new_keys_both_work():
    old, new, analyst = BANK.identity, Identity.generate("bank"), ANALYST.identity
    knows_both = Keyring(analyst, [old.certificate, new.certificate])
    message = job()
    for own in (old, new):
        keyring = Keyring(own, [analyst.certificate])
        assert unseal(keyring, seal(knows_both, "bank", message.signed)) == message
    switched = Keyring(new, [analyst.certificate], retired=[old])
    assert unseal(switched, seal(ANALYST, "bank", message.signed)) == message


@pytest.mark.parametrize(
    "bomb",
    [
        b"\xdc\x4e\x20" * 7000,
        b"\x91" * 100_000,
        pack([{}] * 1_000_000),
        pack([[[{}] * 60] * 60] * 60),
    ],
    ids=["nested headers", "deep", "wide", "bushy"],
)
def test_a_strangers_message_cannot_claim_much_memory(bomb):
    tracemalloc.start()
    with pytest.raises(FedwarrenError):
        unseal(BANK, bomb)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * len(bomb) + 200_000


def mutations(original, count):
    rng = random.Random(7)
    for _ in range(count):
        changed = bytearray(original)
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(rng.choice([8, len(changed)]))
            changed[start : start + rng.randint(0, 4)] = rng.randbytes(rng.randint(0, 4))
        if changed != original:
            yield bytes(changed)


def test_fuzzed_envelopes_are_all_refused():
    for read, original in (unseal, SEALED), (verify, SIGNED):
        assert read(READER, original, *AS_THEN)
        for changed in mutations(original, 3000):
            with pytest.raises(FedwarrenError):
                read(READER, changed, *AS_THEN)


def test_fuzzed_content_from_a_trusted_sender_is_refused_or_well_typed():
    outcomes, sender = set(), frozen_keyring("analyst").identity
    for content in mutations(unpack(SIGNED)[-1], 6000):
        try:
            message = verify(READER, signed_as_is(content, sender), *AS_THEN)
        except FedwarrenError as error:
            outcomes.add(error.reason.code)
        else:
            assert {type(each) for each in (message.type, message.job_id, *message.recipients)} == {
                str
            }
            outcomes.add("accepted")
    assert outcomes >= {"accepted", "malformed", "cut-off", "forged"}


def test_the_frozen_message_is_still_written_and_read_byte_for_byte():
    message = sign(frozen_keyring("analyst").identity, **VECTORS["message"])
    assert message.signed == SIGNED
    assert unseal(READER, SEALED, *AS_THEN) == message


@pytest.mark.parametrize("code", VECTORS["refused"])
def test_each_frozen_bad_message_is_refused_for_its_own_reason(code):
    with pytest.raises(FedwarrenError) as caught:
        unseal(READER, bytes.fromhex(VECTORS["refused"][code]), *AS_THEN)
    assert caught.value.reason.code == code
