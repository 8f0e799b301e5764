"""Makes sure that parties with different versions of Unicode still spell an id alike.

pyarrow composes accents and folds letter case by the Unicode version that it was built with. Later
versions never change that for a character that has been assigned, but they do add characters.
"""

import hashlib
import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import UNICODE_DIFFERS
from fedwarren.workers.arrays import text_buffers, texts

# Where Unicode adds letters and marks. The rest is for ideographs, Hangul and private use.
_GROWING = [range(0x80, 0x3400), range(0xA000, 0xAC00), range(0xF900, 0x17000)]
_GROWING += [range(0x1B000, 0x20000)]
# Any other combining mark is sorted before this one, which shows that it is known as a mark.
_LAST_MARK = 0x345


@cache
def rules_digest() -> bytes:
    """Equal for installations that treat every character alike."""
    points = np.concatenate([np.arange(part.start, part.stop) for part in _GROWING])
    marked = np.column_stack([np.full_like(points, _LAST_MARK), points])
    plain, mixed = (
        texts([p.astype("<u4").tobytes().decode("utf-32-le")]) for p in (points, marked)
    )
    digest = hashlib.sha256()
    for treated in pc.utf8_lower(pc.utf8_upper(plain)), pc.utf8_normalize(mixed, "NFD"):
        digest.update(text_buffers(treated)[1].tobytes())
    return digest.digest()[:8]


def check_settled(ids: pa.LargeStringArray) -> None:
    """Refuse ids with a character that some other version of Unicode might treat otherwise."""
    data = text_buffers(ids)[1]
    for character in sorted(set(data[data >= 0x80].tobytes().decode())):
        # Every Python has this one version, whatever else it has.
        is_late = unicodedata.ucd_3_2_0.category(character) == "Cn"
        if is_late and any(ord(character) in part for part in _GROWING):
            detail = (
                f"An id has the character U+{ord(character):04X}, and another party's pyarrow "
                f"follows another version of Unicode than {pa.__version__} does here. Equal ids "
                "might not match. Install the same pyarrow at every party."
            )
            raise FedwarrenError(UNICODE_DIFFERS, detail)
