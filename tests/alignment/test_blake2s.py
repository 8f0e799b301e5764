import hashlib

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedwarren.workers.mpc.blake2s import hash_blocks, hash_texts

SALT, PERSON = b"saltsalt", b"a person"


def assert_hashes_match(texts, array):
    expected = [hashlib.blake2s(text.encode(), salt=SALT, person=PERSON).digest() for text in texts]
    assert [row.tobytes() for row in hash_texts(array, SALT, PERSON)] == expected


@pytest.mark.parametrize("count", [0, 1, 255, 256, 257, 1000])
def test_blocks_with_their_own_salts_hash_as_in_hashlib(count):
    rng = np.random.default_rng(count)
    blocks = rng.integers(256, size=(count, 64), dtype=np.uint8)
    salts = rng.integers(2**64, size=count, dtype=np.uint64)

    for words in (2, 4):
        assert [column.tobytes() for column in hash_blocks(blocks, salts, PERSON, words).T] == [
            hashlib.blake2s(block, salt=salt.tobytes(), person=PERSON).digest()[: 8 * words]
            for block, salt in zip(blocks, salts, strict=True)
        ]


def test_texts_of_every_length_hash_as_in_hashlib():
    texts = [(f"{row}," * 70)[: row % 140] for row in range(20_000)]
    assert_hashes_match(texts, pa.array(texts, pa.large_string()))


@given(st.lists(st.text(max_size=40)), st.integers(0, 3))
def test_a_slice_of_any_texts_hashes_as_in_hashlib(texts, start):
    assert_hashes_match(texts[start:], pa.array(texts, pa.large_string())[start:])
