"""Between Python's integers and the core's arrays of words."""

import numpy as np


def to_words(numbers, words):
    packed = b"".join((n % (1 << 64 * words)).to_bytes(8 * words, "little") for n in numbers)
    return np.frombuffer(packed, np.uint64).reshape(-1, words).copy()


def to_numbers(array):
    return [int.from_bytes(row.tobytes(), "little") for row in array.reshape(-1, array.shape[-1])]


def split(numbers, words, rng):
    """Additive shares, indexed by `channel.is_first`."""
    masks = [int.from_bytes(rng.bytes(8 * words), "little") for _ in numbers]
    rest = [number - mask for number, mask in zip(numbers, masks, strict=True)]
    return to_words(masks, words), to_words(rest, words)


def joined(shares, bits):
    return [sum(parts) % (1 << bits) for parts in zip(*map(to_numbers, shares), strict=True)]
