"""Reads the messages that `run_parties` records."""

from typing import NamedTuple

import msgpack
import numpy as np


class Message(NamedTuple):
    tag: str
    array: np.ndarray


def decode(message):
    unpacker = msgpack.Unpacker(max_buffer_size=len(message))
    unpacker.feed(message)
    _, tag, dtype, shape = unpacker.unpack()
    return Message(tag, np.frombuffer(message, dtype, offset=unpacker.tell()).reshape(shape))


def arrays_sent(messages, tag):
    return [each.array for each in map(decode, messages) if each.tag == tag]


def values_sent(messages, tag):
    """What `send_value` sent. It sends a size before each."""
    return [msgpack.unpackb(packed) for packed in arrays_sent(messages, tag)[1::2]]
