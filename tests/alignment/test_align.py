import hashlib
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.alignment import TOO_MANY_IDS, UNLUCKY_HASH
from fedwarren.workers.mpc import okvs
from fedwarren.workers.protocols.alignment import pieces, protocol
from tests.alignment.running import assert_aligns, numbered, run


def sizes(ids):
    received = {}
    run(ids, "a", received)
    return {pair: [len(message) for message in messages] for pair, messages in received.items()}


@given(st.data(), st.lists(st.text(min_size=1, max_size=70), min_size=1, max_size=20, unique=True))
def test_each_party_gets_its_rows_of_the_common_ids_in_text_order(data, pool):
    names = "abcd"[: data.draw(st.integers(2, 4))]
    ids = {name: data.draw(st.permutations(pool))[data.draw(st.integers(0, 3)) :] for name in names}
    assert_aligns(ids, data.draw(st.sampled_from(names)), resume=True)


@pytest.mark.parametrize(
    "ids",
    [
        ([], []),
        ([], ["x"]),
        (["x"], ["x"], []),
        (["x"], ["x"]),
        (["x"], ["y"]),
        (["y", "x", "z"], ["x"]),
        (["7", "007", "a", "a\x00"], ["07", "7", "A", "a\x00", "a\x00\x00"]),
        (["x" * 64, "x" * 65, "x" * 200 + "a"], ["x" * 65, "x" * 63, "x" * 200 + "b"]),
        (["x", "y"], ["y", "x"], ["x", "z"]),
    ],
)
def test_empty_tiny_and_nearly_equal_sets_align(ids):
    assert_aligns(dict(zip("abc", ids, strict=False)))


@pytest.mark.parametrize(
    "spans",
    [
        [(0, 70_000), (30_000, 100_000)],
        [(0, 60_000), (59_990, 60_010)],
        [(0, 20_000), (100, 130), (110, 40_000), (0, 5000)],
    ],
)
def test_large_and_lopsided_sets_align(spans):
    assert_aligns({name: numbered(*span) for name, span in zip("abcd", spans, strict=False)})


@pytest.mark.parametrize(
    "spans",
    [[(0, 700), (300, 1400)], [(0, 101), (0, 20_000)], [(0, 2), (0, 250), (1, 900), (0, 150)]],
)
def test_sets_of_several_pieces_align(monkeypatch, spans):
    monkeypatch.setattr(pieces, "IDS_PER_PIECE", 100)
    assert_aligns(
        {name: numbered(*span) for name, span in zip("abcd", spans, strict=False)}, resume=True
    )


def test_padding_hides_how_many_ids_each_piece_has(monkeypatch, sent):
    monkeypatch.setattr(pieces, "IDS_PER_PIECE", 100)

    run({"a": numbered(0, 400), "b": numbered(200, 800), "c": numbered(0, 350)})

    for hidden in ("vole/masked", "psi/heads", "align/store"):
        arrays = [array for *_, tag, array in sent if tag == hidden]
        assert len(arrays) == 4 and len({array.shape for array in arrays}) == 1
        assert len(np.unique(arrays)) == np.size(arrays)


def test_a_full_piece_costs_under_35_bytes_an_id():
    count = 125_000
    ids = {"a": numbered(0, count), "b": numbered(count // 2, count * 3 // 2)}
    assert sum(map(sum, sizes(ids).values())) < 35 * count


def test_two_equal_sets_align_in_a_few_hundred_bytes():
    ids = {name: random.Random(name).sample(numbered(0, 5000), 5000) for name in "ab"}
    received = {}

    assert_aligns(ids, "b", received)

    assert all(sum(map(len, messages)) < 400 for messages in received.values())


@pytest.mark.parametrize("large", "ab")
def test_a_large_set_against_a_small_one_costs_only_its_tags(large):
    ids = {name: numbered(0, 50_000 if name == large else 10) for name in "ab"}
    assert sum(map(sum, sizes(ids).values())) < 9 * 50_000 + 250_000


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_no_party_receives_an_id_or_any_hash_that_it_could_compute(names, monkeypatch):
    ids = {name: numbered(0, 30, "shared-") + numbered(0, 30, f"only-{name}-") for name in names}
    received, digests, hash_texts = {}, [], protocol.hash_texts

    def record(*arguments):
        digests.append(hash_texts(*arguments))
        return digests[-1].copy()

    monkeypatch.setattr(protocol, "hash_texts", record)

    assert_aligns(ids, "a", received)

    texts = [text.encode() for own in ids.values() for text in own]
    hashes = ["md5", "sha1", "sha256", "sha512", "blake2s", "blake2b"]
    plain = [hashlib.new(name, text).digest()[:8] for name in hashes for text in texts]
    salted = {
        word.tobytes() for own in digests for word in [*own.flat, *np.bitwise_xor.reduce(own)]
    }
    assert len(salted) == (30 + len(names) * 31) * 4
    if len(names) > 2:  # a further party is told the digests of the common ids
        salted -= {word.tobytes() for word in digests[0][:30].flat}
    traffic = b"".join(message for messages in received.values() for message in messages)
    assert [secret for secret in [*texts, *plain, *salted] if secret in traffic] == []


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_message_sizes_depend_only_on_the_counts(names):
    short = {name: numbered(0, 40) + numbered(0, 160, name) for name in names}
    long = {name: numbered(0, 160, name * 90) + numbered(50, 90, "ü" * 9) for name in names}
    assert sizes(short) == sizes(long)


@pytest.mark.parametrize("twins", ["ab", "ac", "bc"])
def test_message_sizes_hide_that_two_of_three_parties_hold_the_same_ids(twins):
    different = {name: numbered(0, 10) + numbered(0, 40, name) for name in "abc"}
    assert sizes(different | dict.fromkeys(twins, numbered(0, 50))) == sizes(different)


def test_the_places_of_common_ids_say_nothing_of_the_order_of_rows(sent):
    ids = {"a": sorted(numbered(0, 500)), "b": sorted(numbered(0, 500)) + numbered(0, 1500, "b")}

    run(ids)
    run(ids)

    first, second = (array for *_, tag, array in sent if tag == "align/places")
    assert abs(np.corrcoef([first, second, np.arange(500)]) - np.eye(3)).max() < 0.3
    assert 800 < first.mean() < 1200


def test_too_many_ids_are_refused_before_any_work(monkeypatch, sent):
    monkeypatch.setattr(protocol, "MAX_IDS", 10)

    with pytest.raises(FedwarrenError) as error:
        run({"a": numbered(0, 10), "b": numbered(0, 11)})

    assert (error.value.reason, error.value.party) == (TOO_MANY_IDS, "b")
    assert {tag for *_, tag, _ in sent} == {"align/hello"}


@pytest.mark.parametrize(
    ("module", "name", "size"), [(pieces, "room", 100), (okvs, "table_size", 70)]
)
def test_ids_that_do_not_fit_fail_the_attempt_and_are_never_dropped(
    monkeypatch, module, name, size
):
    monkeypatch.setattr(module, name, lambda *_: size)

    with pytest.raises(FedwarrenError) as error:
        run({"a": numbered(0, 100), "b": numbered(0, 101)})

    assert error.value.reason is UNLUCKY_HASH
