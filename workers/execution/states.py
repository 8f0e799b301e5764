"""A step's `State` as bytes for the ledger: msgpack, with arrays in numpy's own format."""

import io

import msgpack
import numpy as np

from fedwarren.workers.protocols.steps import State

_ARRAY = 1


def pack_state(state: State) -> bytes:
    packed: bytes = msgpack.packb(state, default=_pack_array)
    return packed


def unpack_state(packed: bytes) -> State:
    state: State = msgpack.unpackb(packed, ext_hook=lambda _, data: np.load(io.BytesIO(data)))
    return state


def _pack_array(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"a state cannot hold a {type(value).__name__}")
    buffer = io.BytesIO()
    np.save(buffer, value, allow_pickle=False)
    return msgpack.ExtType(_ARRAY, buffer.getvalue())
