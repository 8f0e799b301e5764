"""How the report writes numbers and long names. None is always a dash, never a zero."""

from collections.abc import Iterable

NOTHING = "\N{EN DASH}"


def whole(number: int | None) -> str:
    return NOTHING if number is None else f"{number:,}"


def fixed(number: float | None, places: int = 3) -> str:
    return NOTHING if number is None else f"{number:z,.{places}f}"


def measure(number: float | None) -> str:
    """A figure in the label's own unit, which may be of any size."""
    if number and not 0.01 <= abs(number) < 1e12:
        return f"{number:.3g}"
    return fixed(number, 3 if abs(number or 0) < 1000 else 0)


def percent(share: float | None) -> str:
    if share is None:
        return NOTHING
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def brief(number: float) -> str:
    """A number for an axis."""
    for unit, suffix in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if unit <= abs(number) < 1000 * unit:
            return f"{number / unit:g}{suffix}"
    return f"{number:zg}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{1000 * seconds:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.1f} min"


def size(byte_count: int) -> str:
    for unit, name in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if byte_count >= unit:
            return f"{byte_count / unit:,.1f} {name}"
    return f"{byte_count} B"


def letters_wide(text: str) -> float:
    """Roughly how many ordinary Latin letters would take as much room."""
    return sum(
        1.8 if each >= "\u2e80" or each in "MWmw@%" else 1 + each.isupper() / 4 for each in text
    )


def shortened(text: str, letters: float) -> str:
    if letters_wide(text) <= letters:
        return text
    text = text[: int(letters)]
    while letters_wide(text) > letters - 1:
        text = text[:-1]
    return text + "…"


def edge_names(edges: Iterable[float]) -> dict[float, str]:
    """Short spellings of a feature's cuts, with enough digits to tell them all apart."""
    distinct = set(edges)
    for digits in range(5, 18):
        names = {edge: _edge_name(edge, digits) for edge in distinct}
        if len(set(names.values())) == len(names):
            break
    return names


def _edge_name(edge: float, digits: int) -> str:
    if 10**digits <= abs(edge) + 0.5 < 1e15:
        return f"{edge:.0f}"
    return f"{edge:z.{digits}g}".replace("inf", "∞")


def share_of(part: float | None, total: float | None) -> float | None:
    return part / total if total and part is not None else None
