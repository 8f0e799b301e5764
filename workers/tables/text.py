"""Text in the one form in which it is compared."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.arrays import Cells, text_buffers, whole

# What `str.strip` removes, and the invisible padding that exports and web pages leave.
PADDING = (
    "\0\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u200b\u2028\u2029\u202f\u205f\u3000\ufeff"
)


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def tidy(cells: Cells) -> pa.LargeStringArray:
    """Text, trimmed and with its accents composed."""
    text = whole(cells.cast(pa.large_string()))
    _, data = text_buffers(text)
    # As signed bytes, everything outside ASCII is negative.
    lowest = data.view(np.int8).min(initial=127)
    if lowest <= ord(" "):
        text = pc.utf8_trim(text, PADDING)
    return pc.utf8_normalize(text, "NFC") if lowest < 0 else text
