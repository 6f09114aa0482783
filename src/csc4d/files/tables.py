"""One number per band, from a list or from a table as a spreadsheet saves it."""

import csv
import io
import os
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from csc4d.errors import InputError
from csc4d.files.stored import length_unit, reading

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
    return _NUMBER.fullmatch(cell.replace("−", "-").removeprefix("'"))


def _from_table(path: Path, quantity: Quantity) -> Column:
    with reading(path):
        if path.stat().st_size > _MAX_BYTES or path.suffix.lower() in (".xls", ".xlsx", ".ods", ".mat", ".npy"):
            raise InputError(f"{path} is not a small text table. Save the {quantity} as CSV, one line per band.")
        try:
            text = path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text. Save it again as 'CSV UTF-8'.") from None
        lines = _lines(text)
    numeric = [line for line in lines if any(map(_parse, line.cells))]
    if numeric and (len(numeric) == 1 or all(_meaning(line.cells[0]) for line in numeric)):
        across = [line.cells for line in numeric]
        if all(sum(map(bool, map(_parse, cells))) > 1 for cells in across):  # one band per column
            lines = [_Line(numeric[0].number, list(cells)) for cells in zip(*across, strict=False)]
    return _pick(path, lines, quantity)


def _lines(text: str) -> list[_Line]:
    """Split the text into cells, without blank lines and comments."""
    body = [line for line in text.splitlines() if re.search(r"(^|[\s,;|\"])[-+.]?\d", line) and line[0] != "#"]
    delimiter = next((mark for mark in "\t;|," if 2 * sum(mark in line for line in body) > len(body)), None)
    if delimiter is None and any(re.search(r"\d\s+[-+.]?\d", line) for line in body[-2:]):
        text, delimiter = re.sub(r"(?m)^ +| +(?=[(\[])", "", text), " "
    reader = csv.reader(io.StringIO(text), delimiter=delimiter or "\t", skipinitialspace=True)
    lines = [_Line(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    started = False
    kept = []
    for line in lines:
        comment = bool(line.cells) and line.cells[0].startswith("#")
        if any(line.cells) and not (comment and started):
            kept.append(line)
        started |= not comment and any(map(_parse, line.cells))
    return kept


def _meaning(heading: str) -> str | None:
    words = heading.lower().replace("_", " ").lstrip("# ") or heading
    return next((name for name, pattern in _HEADINGS.items() if re.search(pattern, words)), None)


def _pick(path: Path, lines: list[_Line], quantity: Quantity) -> Column:
    """Find the table among titles and footnotes, and in it the column of `quantity`."""
    filled = [{at for at, cell in enumerate(line.cells) if _parse(cell)} for line in lines]
    data = [i for i, line in enumerate(lines) if filled[i] and not line.cells[0].startswith("#")]
    if not data:
        raise InputError(f"{path} holds no numbers. Save the {quantity} as CSV, one line per band.")
    # Lines above the headings, such as "Exposure, 20", are a preamble.
    titles = [i for i in range(data[-1]) if i not in data and any(map(_meaning, lines[i].cells))]
    first = next(i for i in data if i > max((i for i in titles if i - 1 not in data or i < data[-1] / 2), default=-1))
    rows = lines[first : data[-1] + 1]
    columns = sorted({at for i in data if i >= first for at in filled[i]})
    above = [line.cells for line in lines[:first] if len(line.cells) > columns[-1]][-2:]
    if len(above) == 2 and (len(columns) == 1 and not length_unit(above[1][columns[0]].strip("()[]"))):
        above = above[1:]
    headings = {at: " ".join(cells[at] for cells in above if all(cells[i] for i in columns[1:])) for at in columns}
    named = [at for at in columns if _meaning(headings[at]) == quantity]
    others = [at for at in columns if _meaning(headings[at]) is None]
    if not named and len(others) > 1 and not any(headings.values()):
        others = [at for at in others if not _counts(rows, at)] or others
    choice = named or others
    if len(choice) != 1 or (not named and len(columns) > 1 and _could_be_decimal_commas(rows, headings)):
        found = ", ".join(repr(headings[at] or f"column {at + 1}") for at in columns)
        raise InputError(
            f"Cannot tell which column of {path} holds the {quantity}: it has {found}. Head exactly one column "
            f"'{quantity}'; if commas are decimal marks there, write them as points."
        )
    for line in lines[data[-1] + 1 :]:
        if any(re.match(r"#[A-Z]|(?i:nan|n/a|inf)$|[-+]?\d", cell) for cell in line.cells[choice[0] : choice[0] + 1]):
            rows.append(line)  # a failed formula or a mistyped number is no footnote
    return _column(rows, choice[0], headings[choice[0]], str(path))


def _counts(rows: list[_Line], at: int) -> bool:
    cells = [line.cells[at] if at < len(line.cells) else "" for line in rows]
    return any(cells == [str(number) for number in range(start, start + len(rows))] for start in (0, 1))


def _could_be_decimal_commas(rows: list[_Line], headings: dict[int, str]) -> bool:
    """Say whether "0,5" and "1,75" might each be one number rather than two cells."""
    return not any(headings.values()) and all(len(line.cells) <= 2 and line.cells[-1].isdecimal() for line in rows)


def _column(rows: list[_Line], at: int, heading: str, name: str) -> Column:
    values, units = [], {unit for word in re.findall(r"\w+", heading.replace("_", " ")) if (unit := length_unit(word))}
    cells = [line.cells[at] if at < len(line.cells) else "" for line in rows]
    for line, cell in zip(rows, cells, strict=True):
        if (match := _parse(cell)) is None:
            raise InputError(f"Line {line.number} of {name} has {cell!r} where a number is needed, one per band.")
        values.append(float(match[1].replace(",", ".")) / (100 if match[2] == "%" or "%" in heading else 1))
        units |= {length_unit(match[2] or "") or ""} - {""}
    marked = [(line, cell) for line, cell in zip(rows, cells, strict=True) if "," in cell]
    if marked and all(re.match(r"[-+]?[1-9]\d{0,2},\d{3}\b", cell) for _, cell in marked):
        line, cell = marked[0]
        raise InputError(
            f"Line {line.number} of {name} has {cell!r}, whose comma could mark thousands or decimals. "
            "Write it with a decimal point and no thousands mark."
        )
    if len(units) > 1:
        raise InputError(f"{name} mixes nm and µm. Give every band in one unit.")
    return Column(tuple(values), units.pop() if units else "")
