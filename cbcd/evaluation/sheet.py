"""Rows and numbers of a CSV table, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from cbcd.core.cells import unescape_cell
from cbcd.core.errors import UsageError

_DELIMITERS = ",;\t|"
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:\.\d*)?)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Row:
    """Cells by column name. ``place`` names the file and the line, for messages."""

    place: str
    cells: dict[str, str]

    def text(self, column: str) -> str:
        return unescape_cell(self.cells.get(column, ""))

    def number(self, column: str, wanted: str = "a number") -> float:
        try:
            value = float(self.text(column).replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.wrong(column, f"write {wanted}")
        return value

    def seconds(self, column: str) -> float:
        if clock := _CLOCK.fullmatch(self.text(column).replace(",", ".")):
            hours, minutes, seconds = map(float, clock.groups("0"))
            return 3600 * hours + 60 * minutes + seconds
        if (value := self.number(column, "seconds, mm:ss or hh:mm:ss")) < 0:
            raise self.wrong(column, "a time can't be negative")
        return value

    def wrong(self, column: str, advice: str) -> UsageError:
        value = repr(self.text(column)) if self.text(column) else "empty"
        return UsageError(f"{self.place}: {column} is {value}; {advice}")


def read_rows(text: str, name: str, *, required: Sequence[str], numeric: Sequence[str]) -> list[Row]:
    """The rows under the header, which is the first line to name a column of ``required``."""
    delimiter, header, header_line = _find_header(text, name, required)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if reader.line_num <= header_line or not any(cells) or _column_names(cells) == header:
                continue
            place = f"{name}, line {reader.line_num}"
            if any(cells[len(header) :]):
                raise UsageError(f"{place}: more cells than columns; quote any cell that holds {delimiter!r}")
            rows.append(Row(place, dict(zip(header, cells, strict=False))))
    except csv.Error as error:
        raise UsageError(f"{name}, line {reader.line_num}: check the quotation marks: {error}") from error
    _check_decimal_marks(rows, numeric, delimiter)
    return rows


def _column_names(cells: Sequence[str]) -> list[str]:
    return ["_".join(re.findall(r"[^\W_]+", cell)).lower() for cell in cells]


def _find_header(text: str, name: str, required: Sequence[str]) -> tuple[str, list[str], int]:
    """The delimiter, the column names and their line number."""
    for number, line in enumerate(text.split("\n"), 1):
        splits = {delimiter: _column_names(line.split(delimiter)) for delimiter in _DELIMITERS}
        delimiter = max(splits, key=lambda delimiter: len(set(splits[delimiter]) & set(required)))
        if not set(splits[delimiter]) & set(required):
            continue
        header = _column_names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        if missing := [column for column in required if column not in header]:
            raise UsageError(f"{name}, line {number}: the header lacks {', '.join(missing)}")
        if repeated := [column for column in required if header.count(column) > 1]:
            raise UsageError(f"{name}, line {number}: the header has {repeated[0]} twice")
        return delimiter, header, number
    raise UsageError(f"{name} has no header line with the columns {', '.join(required)}")


def _check_decimal_marks(rows: Sequence[Row], numeric: Sequence[str], delimiter: str) -> None:
    """Refuse a comma that may separate thousands."""
    numbers = [(row, column, row.text(column)) for row in rows for column in numeric]
    with_comma = [number for number in numbers if "," in number[2]]
    if not with_comma:
        return
    row, column, _ = with_comma[0]
    if any("." in text for *_, text in numbers):
        raise row.wrong(column, "the table also has points; use one decimal mark and no thousands separator")
    if delimiter != ";" and all(_THOUSANDS.fullmatch(text) for *_, text in with_comma):
        raise row.wrong(column, "that may be thousands or decimals; use a decimal point and no separator")
