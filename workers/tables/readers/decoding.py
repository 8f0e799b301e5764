"""The bytes of a text file, unpacked and as UTF-8."""

import codecs
import gzip
import io
import zlib
from itertools import filterfalse, islice
from pathlib import Path

import chardet

from workers.tables.stored import too_large, unreadable

MAX_TEXT_BYTES = 8 * 2**30
# Tables shrink to a tenth or so. A file that unpacks to far more is built to exhaust memory.
MAX_EXPANSION = 200
ALWAYS_UNPACKED = 64 * 2**20

_BLOCK = 1 << 20
_SAMPLE_LINES = 2000
# On a few words chardet may put another page just ahead, and read España as Espańa. On a list of
# towns in another page, it led by more than this.
_WESTERN, _CLEAR_LEAD = "cp1252", 2
_ENCODINGS = [
    *["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"],
    *["cp874", "cp932", "cp949", "gb18030", "big5hkscs"],
    *(f"cp{page}" for page in range(1250, 1258)),
]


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
    if encoding is None:
        if not (sample := _sample(data)):
            return data, "utf-8"
        encoding = _detect(path, sample)
    encoding = codecs.lookup(encoding).name
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        problem = f"line {line} is not {encoding} text. Set `encoding`, or save it again as UTF-8."
        raise unreadable(path, problem) from None


def _detect(path: Path, sample: bytes) -> str:
    """chardet's choice, unless it is a close call against the commonest code page."""
    ranking = chardet.detect_all(sample, True, include_encodings=_ENCODINGS, compat_names=False)
    scores = {each["encoding"]: each["confidence"] for each in ranking}
    if (best := ranking[0]["encoding"]) is None:
        raise unreadable(path, "it is not CSV, Parquet or xlsx. If it is text, set `encoding`.")
    is_close = _WESTERN in scores and scores[best] < _CLEAR_LEAD * scores[_WESTERN]
    if is_close and sample.decode(best, "replace") != sample.decode(_WESTERN, "replace"):
        problem = (
            f"it has too few accents to tell {_WESTERN} (Western European) from {best}. "
            "Set `encoding`, or save it again as UTF-8."
        )
        raise unreadable(path, problem)
    return best


def _sample(data: bytes) -> bytes:
    """The lines that are not plain ASCII. chardet scores only the first 16 KiB that it is given,
    whatever its `max_bytes`, and a table's accents may be few and late."""
    # In UTF-16 and UTF-32 a line doesn't end at a byte.
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:8]:
        return data
    if data.isascii():
        return b""
    lines = io.TextIOWrapper(io.BytesIO(data), "latin-1", newline="")
    return "".join(islice(filterfalse(str.isascii, lines), _SAMPLE_LINES)).encode("latin-1")
