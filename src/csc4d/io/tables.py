"""One number per band, from a list or from a table as a spreadsheet saves it."""

import csv
import itertools
import os
import re
import unicodedata
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from csc4d.errors import InputError
from csc4d.io.stored import length_unit, reading

Quantity = Literal["wavelengths", "dispersion", "response"]

# How a column's heading says what it holds. The first match wins: "shift per wavelength" is a shift.
_HEADINGS = {
    "dispersion": r"disp|shift|offset|pixel|\bpx\b",
    "response": r"respons|gain|sensitiv|efficien|\bqe\b|transmi",
    "width": r"fwhm|width",
    "wavelengths": r"wave|lambda|λ|\bwl\b|cent(re|er)|\b(nm|[µμu]m)\b",
    "count": r"^(band|channel|index|no|nr|number|id|#|n)\W*(no|nr|number|index|id)?\W*$",
}
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)\s*(nm|[µμu]m|px|%)?", re.IGNORECASE)
# With both marks, as in 1,050.5 or 1.050,5, the first is known to mark thousands.
_GROUPED = re.compile(r"[1-9]\d?([,. '])\d{3}(?!\1)[,.]\d+")
# A failed formula or a mistyped number, which must not pass for a title or a footnote.
_BROKEN = re.compile(r"#[A-Z/0]+[!?]|#N/A|#{3,}|(?i:nan|n/?a|-?inf)|(about |approx\.? |[~<>≈] ?)?[-+]?\d[\w.,]*")
_UNIT = re.compile(r"[(\[]?(nm|[µμu]m|px|pixels?|%|-)?[)\]]?")
_MAX_BYTES = 2**22


class Column(NamedTuple):
    """The numbers, and their unit of length if the table states one."""

    values: tuple[float, ...]
    unit: str = ""


class _Line(NamedTuple):
    number: int
    cells: list[str]


def per_band(source: Any, quantity: Quantity) -> Column:
    """Return the numbers of a sequence, of text such as ``"450,470,500"``, or of a table's column for `quantity`."""
    column = _read(source, quantity)
    low, high = min(column.values), max(column.values)
    if quantity == "wavelengths" and not high < 100 * low:
        raise InputError(
            f"The wavelengths run from {low:g} to {high:g}, but must be positive and in one unit. "
            "Write them without a thousands mark."
        )
    return column


def _read(source: Any, quantity: Quantity) -> Column:
    if isinstance(source, os.PathLike) or (isinstance(source, str) and os.path.lexists(source)):
        return _from_table(Path(source), quantity)
    if isinstance(source, str):
        cells = re.split(r"\s*[,;]\s*|\s+(?=[-+.\d])", source.strip(" []"))
        if not all(map(_parse, cells)):
            raise InputError(f"--{quantity} {source} is neither a file nor a list of numbers such as 1,2.5,4.")
        return _column([_Line(1, [cell]) for cell in cells], 0, "", f"--{quantity}")
    values = np.squeeze(np.asarray(source, float))
    if values.ndim > 1 or not values.size or not np.isfinite(values).all():
        raise InputError(f"The {quantity} must be one finite number per band.")
    return Column(tuple(values.ravel().tolist()))


def _parse(cell: str) -> re.Match[str] | None:
    cell = cell.replace("−", "-").removeprefix("'")
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    return _NUMBER.fullmatch(cell)


def _from_table(path: Path, quantity: Quantity) -> Column:
    with reading(path):
        if path.stat().st_size > _MAX_BYTES or path.suffix.lower() in (".xls", ".xlsx", ".ods", ".mat", ".npy"):
            raise InputError(f"{path} is not a small text table. Save the {quantity} as CSV, one line per band.")
        try:
            text = unicodedata.normalize("NFKC", path.read_text("utf-8-sig"))
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text. Save it again as 'CSV UTF-8'.") from None
        lines = _lines(text)
    across = [line for line in lines if _has_numbers(line)]
    labelled = len(across) == 1 or all(_meaning(line.cells[0]) for line in across)
    if across and labelled and all(sum(map(bool, map(_parse, line.cells))) > 1 for line in across):
        # One band per column, with the headings down the side.
        columns = itertools.zip_longest(*(line.cells for line in across), fillvalue="")
        lines = [_Line(across[0].number, list(cells)) for cells in columns if any(cells)]
    return _pick(path, *_split(path, lines, quantity), quantity)


def _delimiter(lines: list[str]) -> str:
    """Return what separates the cells. A table of one column gets a tab, which it does not hold."""
    body = [line.strip() for line in lines if re.search(r"(^|[\s,;|])[\"']?[-+−]?\.?\d", line) and line[0] != "#"]
    for mark in "\t;|":
        if 2 * sum(mark in line for line in body) > len(body):
            return mark
    numbers = [line for line in body if _parse(line)]
    if 2 * len(numbers) > len(body):  # "453,5" is one number if any other line of the table has only one cell
        table = lines[max(0, [line.strip() for line in lines].index(numbers[0]) - 1) :]
        heading = _meaning(table[0]) and "," not in table[0]
        return "\t" if heading or any("," not in line for line in numbers) else ","
    return " " if 2 * sum("," in line for line in body) <= len(body) and _spaced(body) else ","


def _spaced(body: list[str]) -> bool:
    return 2 * sum(len(line.split()) > 1 and all(map(_parse, line.split())) for line in body) > len(body)


def _lines(text: str) -> list[_Line]:
    """Split the text into cells, without its empty rows."""
    lines = [line.strip(" ") for line in text.splitlines()]
    delimiter = _delimiter(lines)
    if delimiter == " ":
        lines = [re.sub(r" +(?=[(\[])", "", line.replace("# ", "#")) for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows = [_Line(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [row for row in rows if any(row.cells)]


def _meaning(heading: str) -> str | None:
    words = heading.lower().replace("_", " ").lstrip("# ") or heading
    return next((name for name, pattern in _HEADINGS.items() if re.search(pattern, words)), None)


def _is_comment(line: _Line) -> bool:
    return line.cells[0].startswith("#") and not _BROKEN.fullmatch(line.cells[0])


def _has_numbers(line: _Line) -> bool:
    return not _is_comment(line) and any(map(_parse, line.cells))


def _split(path: Path, lines: list[_Line], quantity: Quantity) -> tuple[list[str], list[_Line]]:
    """Return the headings and the rows of the table, without the titles above it and the notes below."""
    data = [i for i, line in enumerate(lines) if _has_numbers(line) or any(map(_BROKEN.fullmatch, line.cells))]
    if not any(map(_has_numbers, lines)):
        raise InputError(f"{path} holds no numbers. Save the {quantity} as CSV, one line per band.")
    # Labelled lines above the headings, such as "Exposure, 20", are not rows.
    bare = next((i for i in data if _parse(next(filter(None, lines[i].cells)))), data[-1])
    headed = [i for i in range(bare) if i not in data and any(map(_meaning, lines[i].cells))]
    first = next(i for i in data if i > max(headed, default=-1))
    width = max(at + 1 for i in data if i >= first for at, cell in enumerate(lines[i].cells) if cell)
    above = [line.cells for line in lines[:first] if len(line.cells) >= width]
    headings = above[-1] if above else [""] * width
    if len(above) > 1 and all(_UNIT.fullmatch(cell) for cell in headings):  # a line of units under the names
        headings = [" ".join(pair).strip() for pair in zip(above[-2], headings, strict=False)]
    rows = [line for line in lines[first : data[-1] + 1] if not _is_comment(line) and line.cells not in above[-2:]]
    return headings[:width], rows


def _pick(path: Path, headings: list[str], rows: list[_Line], quantity: Quantity) -> Column:
    """Return the one column that holds `quantity`."""
    rows = [_Line(line.number, line.cells + [""] * len(headings)) for line in rows]
    columns = [at for at in range(len(headings)) if any(_parse(line.cells[at]) for line in rows)]
    choice = [at for at in columns if _meaning(headings[at]) == quantity]
    if not choice:
        choice = [at for at in columns if _meaning(headings[at]) is None]
        # Without headings, "0,5" and "1,75" may be two numbers rather than two rows of two.
        doubtful = len(headings) == 2 and not any(headings) and all(line.cells[1].isdecimal() for line in rows)
        choice = choice if doubtful else [at for at in choice if not _counts(rows, at)] or choice
    if len(choice) != 1:
        found = ", ".join(repr(headings[at] or f"column {at + 1}") for at in columns)
        raise InputError(
            f"Cannot tell which column of {path} holds the {quantity}: it has {found}. Head exactly one column "
            f"'{quantity}', and write decimals with a point."
        )
    for line in rows:
        if re.match(r"(?i)(grand |sub)?(total|sum|mean|average)\b", next(filter(None, line.cells))):
            raise InputError(f"Line {line.number} of {path} sums up the table. Remove it: each line must be one band.")
    return _column(rows, choice[0], headings[choice[0]], str(path))


def _counts(rows: list[_Line], at: int) -> bool:
    cells = [line.cells[at] for line in rows]
    return any(cells == [str(number) for number in range(start, start + len(rows))] for start in (0, 1))


def _column(rows: list[_Line], at: int, heading: str, name: str) -> Column:
    values, units = [], {unit for word in re.findall(r"\w+", heading.replace("_", " ")) if (unit := length_unit(word))}
    cells = [line.cells[at] for line in rows]
    for line, cell in zip(rows, cells, strict=True):
        if (match := _parse(cell)) is None:
            raise InputError(f"Line {line.number} of {name} has {cell!r} where a number is needed, one per band.")
        values.append(float(match[1].replace(",", ".")) / (100 if match[2] == "%" or "%" in heading else 1))
        units |= {length_unit(match[2] or "") or ""} - {""}
    marked = [(line, cell) for line, cell in zip(rows, cells, strict=True) if "," in cell]
    if marked and all(re.match(r"[-+]?[1-9]\d{0,2},\d{3}(?![\d.])", cell) for _, cell in marked):
        line, cell = marked[0]
        raise InputError(
            f"Line {line.number} of {name} has {cell!r}, whose comma could mark thousands or decimals. "
            "Write it with a decimal point and no thousands mark."
        )
    if len(units) > 1:
        raise InputError(f"{name} mixes nm and µm. Give every band in one unit.")
    return Column(tuple(values), units.pop() if units else "")
