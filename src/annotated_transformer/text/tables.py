"""Rows of cells to sentence pairs: find the header, choose two columns, count what is left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable

from annotated_transformer.errors import UserError
from annotated_transformer.text import column_names as known
from annotated_transformer.text.corpus import Corpus
from annotated_transformer.text.readers import SAMPLE, Row, Table
from annotated_transformer.text.tokenizer import normalize

Notify = Callable[[str], None]


def table_corpus(
    table: Table, columns: str | None, header: bool | None, longest: int, notify: Notify
) -> Corpus:
    """The table's pairs, normalised, as `val`. `notify` hears of every row that is left out."""
    for note in table.notes:
        notify(note)
    left_out: dict[str, list[int]] = defaultdict(list)  # why, and on which lines
    rows = []
    for row in table.rows:
        if any(map(str.strip, row.cells)):
            rows.append(row)
        else:
            left_out["empty"].append(row.line)
    heading = table.keys
    if heading is None and rows:
        heading, rows = _take_heading(table, rows, columns, header, notify)
    if not rows:
        raise UserError(f"There are no sentence pairs in {table.name}. Check the file.")
    widths = Counter(len(row.cells) for row in rows[:SAMPLE] if len(row.cells) > 1)
    width = len(heading) if heading else max(widths, key=widths.__getitem__, default=0)
    misshapen = _misshapen(table, rows, width, bool(heading), bool(columns))
    source, target = _choose_columns(table, rows[:SAMPLE], heading, width, columns, notify)

    pairs = []
    for line, cells in rows:
        pair = normalize(_at(cells, source)), normalize(_at(cells, target))
        if line in misshapen:
            left_out[f"not {width} cells, so a sentence may have been split"].append(line)
        elif not all(pair):
            left_out["one side is empty"].append(line)
        elif cells == heading:
            left_out["the header again"].append(line)
        elif max(map(len, pair)) > longest:
            left_out[f"a side is over {longest:,} characters"].append(line)
        else:
            pairs.append(pair)
    for why, lines in left_out.items():
        count = "1 row" if len(lines) == 1 else f"{len(lines):,} rows"
        notify(f"Dropped {count}: {why} (first at line {lines[0]}).")
    if not pairs:
        raise UserError(f"No row of {table.name} holds a usable pair. Check it, and --columns.")
    a, b = (known.language(_column_name(heading, i)) for i in (source, target))
    return Corpus(table.name, [], pairs, languages=(a, b) if a and b else None)


def quote(text: str) -> str:
    """The user's text, short enough for a message, with anything unprintable spelled out."""
    return repr(text if len(text) <= 60 else text[:59] + "…")


def _at(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _column_name(heading: list[str] | None, column: int) -> str:
    return _at(heading or [], column).rstrip(".").rpartition(".")[2]  # translation.en is "en"


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row.cells if cell.strip()]


def _take_heading(
    table: Table, rows: list[Row], columns: str | None, header: bool | None, notify: Notify
) -> tuple[list[str] | None, list[Row]]:
    """Skip the titles. Return the header, if there is one, and the rows below it."""
    start = next((i for i, row in enumerate(rows) if len(_filled(row)) > 1), None)
    if start is None or sum(len(row.cells) == 1 for row in rows) > max(3, len(rows) // 2):
        raise UserError(
            f"Most rows of {table.name} do not have two cells. Put a tab between a sentence and "
            "its translation (in a .csv file, a comma or semicolon), or give two aligned files."
        )
    wanted = {_fold(name) for name in (columns or "").split(",") if name.strip(" 0123456789")}
    # A title may have a comma in it, or a date beside it. A header further down shows it up.
    for i, (_, cells) in enumerate(rows[start : start + 5] if header is not False else [], start):
        below = rows[i + 1].cells if i + 1 < len(rows) else []
        if known.is_header(cells, below) or (wanted and wanted <= set(map(_fold, cells))):
            start, header = i, True
            break
        is_title = re.search("^#|:$", "".join(_filled(rows[i])[:1]))
        if sum(map(_is_text, cells)) >= 2 and len(cells) == len(rows[-1].cells) and not is_title:
            break  # it may be a pair
    if start:
        above = "1 row" if start == 1 else f"{start:,} rows"
        notify(f"Skipped {above} of title, from line {rows[0].line}: {quote(_filled(rows[0])[0])}.")
    if not header:
        return None, rows[start:]
    shown = ", ".join(map(quote, _filled(rows[start])))
    notify(f"Skipped the header on line {rows[start].line}: {shown}. --no-header keeps it.")
    return rows[start].cells, rows[start + 1 :]


def _is_text(cell: str) -> bool:
    """Words, as against a number, a date, an identifier such as "s-0017", a link or a credit."""
    other = r"(?a)(?=.*\d)[\w:/-]+$|https?://\S+$|CC[- ]BY\b"
    return bool(re.search(r"[^\W\d_]", cell)) and not re.match(other, cell)


def _is_label(cell: str) -> bool:
    return bool(known.language(cell) or re.fullmatch(r"[a-z]{2,3}([_-]\w+)*", cell))  # zho_Hans


def _fold(name: str) -> str:
    return normalize(name).casefold()


def _choose_columns(
    table: Table,
    sample: list[Row],
    heading: list[str] | None,
    width: int,
    columns: str | None,
    notify: Notify,
) -> tuple[int, int]:
    labels = [f"{i + 1} {quote(heading[i])}" if heading else str(i + 1) for i in range(width)]
    if columns is None and table.separator is None and table.keys is None and width == 2:
        chosen = [0, 1]  # two aligned files leave nothing to guess
    elif columns is None:
        chosen = _guess_columns(sample, heading, width)
        if len(chosen) != 2:
            raise UserError(
                f"{'More' if chosen[2:] else 'Fewer'} than two columns of {table.name} seem to "
                f"hold sentences. Give --columns two of these, source first: {', '.join(labels)}."
            )
    else:
        chosen = [_find_column(name, table, heading, labels) for name in columns.split(",")]
        if len(chosen) != 2 or chosen[0] == chosen[1]:
            raise UserError("--columns takes two different columns, source first: 2,1 or en,de.")
    source, target = chosen
    if heading or width > 2:
        hint = " --columns A,B chooses otherwise." if columns is None else ""
        notify(f"Translating from column {labels[source]} to column {labels[target]}.{hint}")
    return source, target


def _find_column(name: str, table: Table, heading: list[str] | None, labels: list[str]) -> int:
    name = _fold(name)
    if name.isdecimal() and len(name) < 6 and 1 <= int(name) <= len(labels):
        return int(name) - 1
    found = [i for i, cell in enumerate(heading or []) if _fold(cell) == name]
    found = found or [i for i in range(len(labels)) if _fold(_column_name(table.keys, i)) == name]
    if len(found) != 1:
        raise UserError(
            f"{table.name} has {'more than one' if found else 'no'} column {quote(name)}. "
            f"Give --columns two of these, by name or number: {', '.join(labels)}."
        )
    return found[0]


def _guess_columns(sample: list[Row], heading: list[str] | None, width: int) -> list[int]:
    """The two columns that the header names, or else all that may hold sentences."""
    values = [[v for row in sample if (v := _at(row.cells, i).strip())] for i in range(width)]
    text = [i for i in range(width) if 2 * sum(map(_is_text, values[i])) > len(values[i])]
    text = [i for i in text if not known.names(_at(heading or [], i), known.REMARKS)]
    if len(text) > 2:
        text = [i for i in text if not all(map(_is_label, values[i]))]
    sources, targets, languages = (
        [i for i in text if known.names(_column_name(heading, i), kind)]
        for kind in (known.SOURCE, known.TARGET, known.LANGUAGES | known.CODES)
    )
    if len(languages) < 2 and sources and targets and sources[0] != targets[0]:
        return [sources[0], targets[0]]
    return languages[:2] if len(languages) >= 2 else text


def _misshapen(table: Table, rows: list[Row], width: int, headed: bool, chosen: bool) -> set[int]:
    """The lines on which a separator inside an unquoted sentence may have made an extra cell."""
    if table.separator is None:
        return set()
    tabs = table.separator == "\t"
    odd = [
        row
        for row in rows
        if any(map(str.strip, row.cells[width:]))
        # Without a header it may be the common width that is wrong, if most sentences have commas.
        or (1 < len(row.cells) < width and not headed and not tabs)
    ]
    if len(odd) <= max(1 if tabs or headed else 0, len(rows) // 10):
        return {row.line for row in odd}
    if tabs and chosen:
        return set()
    cure = "Name the two to use with --columns" if tabs else "Put quotation marks round it"
    raise UserError(
        f"{table.name}, line {odd[0].line}, has {len(odd[0].cells)} cells where the table has "
        f"{width}. Does a sentence hold a {table.separator!r}? {cure}."
    )
