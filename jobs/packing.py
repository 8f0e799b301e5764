"""msgpack for bytes that someone else wrote."""

from collections.abc import Sized
from typing import Any

import msgpack

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.transport import CUT_OFF, MALFORMED


def pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value)
    return packed


def unpack(packed: bytes, max_items: int | None = None) -> Any:
    """Decode exactly one value, whose lists and maps hold at most `max_items` between them.

    The caller checks the type of every field.
    """
    room = len(packed) if max_items is None else max_items

    def count(container: Sized) -> Sized:
        nonlocal room
        if (room := room - len(container)) < 0:
            raise ValueError
        return container

    try:
        # Skipping allocates nothing, so a length that the input can't back up costs no memory.
        skipper = msgpack.Unpacker(max_buffer_size=len(packed) + 1)
        skipper.feed(packed)
        skipper.skip()
        return msgpack.unpackb(
            packed, max_array_len=room, max_map_len=room, list_hook=count, object_hook=count
        )
    except msgpack.OutOfData:
        raise FedwarrenError(CUT_OFF) from None
    except (ValueError, OverflowError):
        raise FedwarrenError(MALFORMED) from None


def fields_of(value: object, *types: type) -> list[Any]:
    """The value, if it is a list whose items have exactly these types."""
    if not isinstance(value, list) or tuple(map(type, value)) != types:
        raise FedwarrenError(MALFORMED)
    return value
