"""Reads the messages that `run_parties` records."""

from typing import NamedTuple

import msgpack
import numpy as np

HEADER_START, LANE_PREFIX_BYTES = 0x94, 9


class Message(NamedTuple):
    tag: str
    array: np.ndarray


def decode(message):
    if message[0] != HEADER_START:
        message = message[LANE_PREFIX_BYTES:]
    unpacker = msgpack.Unpacker(max_buffer_size=len(message))
    unpacker.feed(message)
    _, tag, dtype, shape = unpacker.unpack()
    return Message(tag, np.frombuffer(message, dtype, offset=unpacker.tell()).reshape(shape))


def arrays_sent(messages, tag):
    return [each.array for each in map(decode, messages) if each.tag == tag]


def values_sent(messages, tag):
    """What `send_value` sent. It sends a size before each."""
    return [msgpack.unpackb(packed) for packed in arrays_sent(messages, tag)[1::2]]
