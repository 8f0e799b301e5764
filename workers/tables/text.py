"""Text in the one form in which it is compared."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import FAULTY_LIBRARY
from fedwarren.workers.arrays import Cells, text_buffers, texts, whole
from fedwarren.workers.protocols.dataset import PADDING


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def check_accents_compose() -> None:
    """pyarrow left them apart before version 26, and an installer can be made to ignore bounds."""
    if pc.utf8_normalize(texts(["e\u0301"]), "NFC")[0].as_py() != "\u00e9":
        detail = f"pyarrow {pa.__version__} does not compose accents. Install version 26 or later."
        raise FedwarrenError(FAULTY_LIBRARY, detail)


def tidy(cells: Cells) -> pa.LargeStringArray:
    """Text, trimmed and with its accents composed."""
    text = whole(cells.cast(pa.large_string()))
    _, data = text_buffers(text)
    # As signed bytes, everything outside ASCII is negative.
    lowest = data.view(np.int8).min(initial=127)
    if lowest <= ord(" "):
        text = pc.utf8_trim(text, PADDING)
    return pc.utf8_normalize(text, "NFC") if lowest < 0 else text


def unwrapped(text: pa.LargeStringArray) -> pa.LargeStringArray:
    """Text less the ="…" in which exports wrap codes, so that a spreadsheet keeps their zeros."""
    if not holds(text, b'"'):
        return text
    return pc.replace_substring_regex(text, r'^="\s*([^"]*?)\s*"$', r"\1")


def holds(text: Cells, part: bytes) -> bool:
    """Whether some bytes occur anywhere in the text. It is quick, and may err towards yes."""
    data = text_buffers(whole(text.cast(pa.large_string())))[1]
    return all((data == byte).any() for byte in part)
