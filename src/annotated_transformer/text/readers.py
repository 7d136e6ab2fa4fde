"""Files to rows of cells: two aligned files, tab-separated text, CSV, JSON or a workbook."""

import csv
import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, load_workbook

from annotated_transformer import limits
from annotated_transformer.errors import UserError
from annotated_transformer.text.lines import NOT_TEXT, read_corpus_lines

JSON, WORKBOOKS = {".jsonl", ".ndjson", ".json"}, {".xlsx", ".xls", ".ods"}
SAMPLE = 1000  # how many rows are enough to tell a table's shape
NO_RECORD = 'is not JSON like {"en": "Hi.", "de": "Hallo."}. Give one on each line, or an array.'

# A whole tab-separated cell as a spreadsheet quotes it: "He said ""no""."
QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]++|"")*+"(?![^\t\n])')


@dataclass(frozen=True)
class Table:
    name: str
    rows: dict[int, list[str]]  # by the line on which each starts, counting from 1
    separator: str | None = None  # between cells, in the formats that have one
    heading: list[str] | None = None  # the columns' names, once they are known
    unit: str = "line"  # what the rows' numbers count
    note: str = ""  # what the user should hear of how it was read


def read_table(paths: list[Path], encoding: str) -> Table:
    """One file that holds both languages, or two whose lines translate each other."""
    name = " and ".join(map(str, paths))
    kinds = {Path(path.name.lower().removesuffix(".gz")).suffix for path in paths}
    if len(paths) == 2:
        if kinds & {".tsv", ".csv", *JSON, *WORKBOOKS}:
            raise UserError(f"{name} are not two plain text files. Give two such, or one table.")
        return _aligned(name, paths, encoding)
    if kinds & WORKBOOKS:
        return _workbook(name)
    if kinds & JSON:  # a whole array may be on one line
        return _json(name, read_corpus_lines(paths[0], encoding, limits.MAX_CORPUS_CHARACTERS))
    return _separated(name, read_corpus_lines(paths[0], encoding), ".csv" in kinds)


def _aligned(name: str, paths: list[Path], encoding: str) -> Table:
    left, right = (read_corpus_lines(path, encoding) for path in paths)
    for lines in (left, right) if len(left) != len(right) else ():
        while lines and not lines[-1].strip():  # blank lines at the end shift nothing
            lines.pop()
    if len(left) != len(right):
        raise UserError(
            f"{paths[0]} has {len(left):,} lines but {paths[1]} has {len(right):,}. "
            "Each line of one must be translated by the same line of the other."
        )
    return Table(name, dict(enumerate(map(list, zip(left, right, strict=True)), 1)))


def _workbook(name: str) -> Table:
    try:
        with load_workbook(name) as book:
            sheets = [book.get_sheet_by_name(s, load_merged_cells=False) for s in book.sheet_names]
    except (CalamineError, OSError) as error:
        raise UserError(f'Cannot read {name}: {error}. Save its sheet as "CSV UTF-8".') from None
    sheets = [sheet for sheet in sheets if sheet.height]
    if len(sheets) != 1:
        raise UserError(f"{name} has {len(sheets)} filled sheets. Put the pairs on its only one.")
    if sheets[0].width > limits.MAX_KEYS:
        raise UserError(f"{name} has over {limits.MAX_KEYS} columns. Delete the stray cells.")
    rows = enumerate(sheets[0].to_python(skip_empty_area=False), 1)
    # A workbook's every number is a float, and 12 is not to become 12.0.
    cells = {i: [f"{c:.15g}" if isinstance(c, float) else str(c) for c in row] for i, row in rows}
    return Table(name, cells, unit="row")


def _separated(name: str, lines: list[str], is_csv: bool) -> Table:
    if lines and (stated := re.fullmatch(r'"?sep=([,;\t|])"?', lines[0])):  # Excel's convention
        separator, lines[0] = stated[1], ""
    else:
        separator = _find_separator(name, lines[:SAMPLE], is_csv)
    if separator == "\t" and not _has_quoted_cells("\n".join(lines)):
        return Table(name, {i: line.split("\t") for i, line in enumerate(lines, 1)}, separator)
    ended = (line.rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    rows, start = {}, 1
    note = "Took quotation marks round whole cells for a spreadsheet's. " * (separator == "\t")
    try:
        for cells in reader:
            rows[start], start = cells, reader.line_num + 1
    except csv.Error:
        raise UserError(
            f"{name}, line {start}: a cell opens with a quotation mark and does not end with one. "
            'Quote it whole and double the marks inside ("""Hi,"" he said."), or use tabs.'
        ) from None
    if broken := [line for line in rows if "\n" in "".join(rows[line])]:
        note += f"Joined the lines inside quoted cells, first at line {broken[0]}."
    return Table(name, rows, separator, note=note.strip())


def _find_separator(name: str, lines: list[str], is_csv: bool) -> str:
    """The one that cuts the most rows into equally many cells. `csv.Sniffer` will not do: it takes
    the commas in `Hello, Tom.;Hallo, Tom.`, although those of prose have a space after them."""
    if not is_csv and any("\t" in line for line in lines):
        return "\t"
    fits = dict.fromkeys("\t,;", (0, 0))
    for mark in fits:
        with suppress(csv.Error):  # a quotation mark that never closes, with this separator
            rows = csv.reader(lines, delimiter=mark, skipinitialspace=True)
            widths = Counter(len(row) for row in rows if len(row) > 1)
            tight = sum(mark in line.replace(f"{mark} ", "") for line in lines)
            fits[mark] = max(widths.values(), default=0), tight
    best = max(fits, key=fits.__getitem__)
    if not is_csv and 2 * fits[best][1] <= sum(bool(line.strip()) for line in lines):
        return "\t"  # a file of prose, in one language
    if best != "\t" and fits[","] == fits[";"]:
        raise UserError(
            f"{name} could be split at its commas or at its semicolons. "
            'Add a first line that says "sep=," or "sep=;".'
        )
    return best


def _has_quoted_cells(text: str) -> bool:
    """Tell a spreadsheet's quotation marks from those that belong to the text, as Tatoeba's do."""
    cells, outside = QUOTED_CELL.findall(text), QUOTED_CELL.sub("", text)
    if not cells or '"' in outside or any("\t" in cell and "\n" in cell for cell in cells):
        return False  # a mark in the open, or speech that closes in a later row
    # A program quotes all its text, or else the cells that need it.
    everything = not re.search(r"[^\W\d]", outside)
    return everything or all(re.search('["\t\n,;]', cell[1:-1]) for cell in cells)


def _json(name: str, lines: list[str]) -> Table:
    """An array of records, or a record on each line. The keys of objects name the columns."""
    records, unit = _parse("\n".join(lines) or "[]"), "record"
    if not (isinstance(records, list) and records and isinstance(records[0], dict | list)):
        if isinstance(records, json.JSONDecodeError) and records.msg != "Extra data":
            raise UserError(f"{name}, line {records.lineno}, {NO_RECORD}")
        records, unit = [_parse(line.strip() or "[]") for line in lines], "line"
    if len(records) > limits.MAX_PAIRS:
        raise UserError(f"{name} is over the limit of {limits.MAX_PAIRS:,} records. Use a part.")
    records = [_flat(record) if isinstance(record, dict) else record for record in records]
    # The commonest order of keys counts, so an odd first record cannot swap the languages.
    orders = Counter(tuple(record) for record in records[:SAMPLE] if isinstance(record, dict))
    keys = list(dict.fromkeys(key for order, _ in orders.most_common() for key in order))
    if len(keys) > limits.MAX_KEYS:
        raise UserError(f"{name} has over {limits.MAX_KEYS} keys. Use the same few throughout.")
    rows = {}
    for i, record in enumerate(records, 1):
        if isinstance(record, dict):
            record = [record.get(key) for key in keys]
        elif not isinstance(record, list) or any(isinstance(v, dict | list) for v in record):
            raise UserError(f"{name}, {unit} {i}, {NO_RECORD}")
        rows[i] = [str(value) if isinstance(value, str | int | float) else "" for value in record]
        if NOT_TEXT.search("".join(rows[i])):
            raise UserError(f"{name}, {unit} {i}, has a \\u escape that is not text. Remove it.")
    return Table(name, rows, heading=keys or None, unit=unit)


def _parse(text: str) -> Any:
    """The value, or else the error. NaN marks a missing value."""
    try:
        return json.loads(text, parse_constant=lambda nan: None)
    except (ValueError, RecursionError) as error:
        return error


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"translation": {"en": "Hi."}} has one field, named translation.en."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
