"""The bytes of a text file, unpacked and as UTF-8."""

import codecs
import gzip
import io
import zlib
from pathlib import Path

from fedwarren.workers.tables.raw_table import too_large, unreadable

MAX_TEXT_BYTES = 8 * 2**30
# Tables shrink to a tenth or so. A file that unpacks to far more is built to exhaust memory.
MAX_EXPANSION = 200
ALWAYS_UNPACKED = 64 * 2**20

_BLOCK = 1 << 20
# UTF-32's marks go first, since one starts as UTF-16's does.
_BY_MARK = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}


def check_expansion(path: Path, packed: int, unpacked: int, most: int = MAX_TEXT_BYTES) -> None:
    limit = min(most, max(ALWAYS_UNPACKED, MAX_EXPANSION * packed))
    if unpacked > limit:
        raise too_large(path, f"{limit >> 20} MiB once unpacked. Save it as plain CSV or Parquet")


def read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise too_large(path, f"{MAX_TEXT_BYTES >> 30} GiB of text. Save it as Parquet")
    data = path.read_bytes()
    if not data.startswith(b"\x1f\x8b"):
        return data
    packed, unpacked = io.BytesIO(data), io.BytesIO()
    try:
        with gzip.open(packed) as file:
            while unpacked.write(file.read(_BLOCK)):
                check_expansion(path, packed.tell(), unpacked.tell())
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise unreadable(path, "the gzip file is cut off or damaged. Copy it again.") from None
    return unpacked.getvalue()


def to_utf8(path: Path, data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8 with no byte-order mark, and the encoding that it was in."""
    marked = (name for marks, name in _BY_MARK.items() if data.startswith(marks))
    encoding = encoding or next(marked, "utf-8")
    fix = "Set the dataset's `encoding`, such as cp1252 or gb18030, or save it again as UTF-8."
    if encoding != "utf-8" or not data.isascii():
        try:
            data = data.decode(encoding).removeprefix("\ufeff").encode()
        except UnicodeError as error:
            before = data[: getattr(error, "start", 0)].decode(encoding, "replace")
            line = max(before.count("\n"), before.count("\r")) + 1
            raise unreadable(path, f"line {line} is not {encoding} text. {fix}") from None
    # UTF-16 with no mark would pass for UTF-8 with a NUL beside each letter.
    if b"\0" in data[:2]:
        raise unreadable(path, f"line 1 is not {encoding} text. {fix}")
    return data, encoding
