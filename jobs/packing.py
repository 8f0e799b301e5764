"""msgpack for bytes that someone else wrote."""

from typing import Any

import msgpack

from jobs.errors import FedwarrenError
from jobs.reasons.transport import CUT_OFF, MALFORMED


def pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value)
    return packed


def unpack(packed: bytes, max_items: int | None = None) -> Any:
    """Decode exactly one value, with at most `max_items` in any list or map.

    The caller checks the type of every field.
    """
    try:
        # Skipping allocates nothing, so a length that the input can't back up costs no memory.
        skipper = msgpack.Unpacker(max_buffer_size=len(packed) + 1)
        skipper.feed(packed)
        skipper.skip()
        limit = len(packed) if max_items is None else max_items
        return msgpack.unpackb(packed, max_array_len=limit, max_map_len=limit)
    except msgpack.OutOfData:
        raise FedwarrenError(CUT_OFF) from None
    except (ValueError, OverflowError):
        raise FedwarrenError(MALFORMED) from None


def unpack_fields(packed: bytes, *types: type, max_items: int | None = None) -> list[Any]:
    """Decode a list whose items have exactly these types."""
    return fields_of(unpack(packed, max_items), *types)


def fields_of(value: object, *types: type) -> list[Any]:
    if not isinstance(value, list) or tuple(map(type, value)) != types:
        raise FedwarrenError(MALFORMED)
    return value
