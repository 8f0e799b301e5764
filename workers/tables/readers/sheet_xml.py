"""What a sheet shows that calamine does not report: leading zeros, and formulas with no value."""

import re
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from fedwarren.workers.tables.raw_table import unreadable

# A number format that writes a code, such as 000000 or "C"000-000.
_CODE_FORMAT = re.compile(r'("[^"0]*"|\\[^0]|[- ])*0(0|\\?[- /])*0')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")


def show_as_excel_does(
    path: Path, sheet: str, origin: str, grid: list[list[Any]], header_row: int
) -> None:
    """Give codes below the header their zeros, in place, and refuse formulas never worked out."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if not {"xl/workbook.xml", "xl/styles.xml"} <= set(archive.namelist()):
            return
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        formats = _code_formats(ElementTree.fromstring(archive.read("xl/styles.xml")))
        part = _part(archive, book, sheet)
        if not formats and not _FORMULA.search(archive.read(part)):
            return
        # Programs that cannot calculate save 0 or nothing, and ask Excel to do it on opening.
        is_stale = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr"))
        number = 0
        for _, row in ElementTree.iterparse(archive.open(part)):
            if not row.tag.endswith("}row"):
                continue
            number, column = int(row.get("r", number + 1)), -1
            for cell in row if number > header_row else []:
                column = _column_number(cell.get("r", "")) if cell.get("r") else column + 1
                value = cell.findtext("{*}v")
                is_unknown = (not value and cell.get("t") != "str") or (is_stale and value == "0")
                if is_unknown and cell.find("{*}f") is not None:
                    problem = f"row {number}, column {column + 1} has a formula but not its value."
                    raise unreadable(origin, f"{problem} Open it in a spreadsheet and save it.")
                if (
                    value
                    and value.isdecimal()
                    and cell.get("t", "n") == "n"
                    and cell.get("s", "0") in formats
                ):
                    grid[number - 1][column] = _formatted(value, formats[cell.get("s", "0")])
            row.clear()


def _code_formats(styles: ElementTree.Element) -> dict[str, str]:
    """The formats that write codes, by the number of each style that has one."""
    codes = {
        each.get("numFmtId"): re.sub(r'["\\]', "", code)
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
        if _CODE_FORMAT.fullmatch(code := each.get("formatCode", ""))
    }
    used = [each.get("numFmtId") for each in styles.iterfind("{*}cellXfs/{*}xf")]
    return {str(style): codes[number] for style, number in enumerate(used) if number in codes}


def _part(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> str:
    entry = next(each for each in book.iterfind("{*}sheets/{*}sheet") if each.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.get("Target", "") for each in links if each.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _column_number(reference: str) -> int:
    letters = reference.rstrip("0123456789").upper()
    return sum((ord(letter) - 64) * int(26**at) for at, letter in enumerate(letters[::-1])) - 1


def _formatted(digits: str, code: str) -> str:
    """The digits in the places of the format's zeros. Any that are left over go in the first."""
    places = code.count("0")
    digits = digits.zfill(places)
    pieces = iter([digits[: 1 - places], *digits[1 - places :]])
    return re.sub("0", lambda _: next(pieces), code)
