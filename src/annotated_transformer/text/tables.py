"""Rows of cells to sentence pairs: find the header, choose two columns, count what is left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from annotated_transformer.errors import UserError
from annotated_transformer.text import column_names as known
from annotated_transformer.text.corpus import Corpus
from annotated_transformer.text.readers import SAMPLE, Table
from annotated_transformer.text.tokenizer import normalize

Notify = Callable[[str], None]


def table_corpus(
    table: Table, columns: str | None, header: bool | None, longest: int, notify: Notify
) -> Corpus:
    """The table's pairs, normalised, as `val`. `notify` hears of every row that is left out."""
    if table.note:
        notify(table.note)
    rows = {line: cells for line, cells in table.rows.items() if _filled(cells)}
    left_out = defaultdict(list, empty=[line for line in table.rows if line not in rows])
    table = replace(table, rows=rows)
    if rows and not table.heading:
        table = _below_heading(table, columns, header, notify)
    if not table.rows:
        raise UserError(f"There are no sentence pairs in {table.name}. Check the file.")
    widths = Counter(len(cells) for cells in islice(table.rows.values(), SAMPLE) if len(cells) > 1)
    heading = table.heading or [""] * max(widths, key=widths.__getitem__, default=0)
    misshapen = _misshapen(table, len(heading), bool(columns))
    source, target = _choose_columns(table, heading, columns, notify)

    pairs = []
    for line, cells in table.rows.items():
        pair = normalize(_at(cells, source)), normalize(_at(cells, target))
        if line in misshapen:
            left_out[f"not {len(heading)} cells, so a sentence may have been split"].append(line)
        elif not all(pair):
            left_out["one side is empty"].append(line)
        elif cells == heading:
            left_out["the header again"].append(line)
        elif max(map(len, pair)) > longest:
            left_out[f"a side is over {longest:,} characters"].append(line)
        else:
            pairs.append(pair)
    for why, lines in left_out.items():
        if lines:
            notify(f"Dropped {_count(len(lines))}: {why} (first at {table.unit} {lines[0]}).")
    if not pairs:
        raise UserError(f"No row of {table.name} holds a usable pair. Check it, and --columns.")
    a, b = known.language(heading[source]), known.language(heading[target])
    return Corpus(table.name, [], pairs, languages=(a, b) if a and b else None)


def quote(text: str) -> str:
    """The user's text, short enough for a message, with anything unprintable spelled out."""
    return repr(text if len(text) <= 60 else text[:59] + "…")


def _count(rows: int) -> str:
    return "1 row" if rows == 1 else f"{rows:,} rows"


def _at(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _filled(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def _below_heading(table: Table, columns: str | None, header: bool | None, notify: Notify) -> Table:
    """The table without its titles, and with its header, if it has one, as the heading."""
    lines, rows = list(table.rows), list(table.rows.values())
    start = next((i for i, cells in enumerate(rows) if len(_filled(cells)) > 1), None)
    if start is None or sum(len(cells) == 1 for cells in rows) > max(3, len(rows) // 2):
        raise UserError(
            f"Most rows of {table.name} do not have two cells. Put a tab between a sentence and "
            "its translation (in a .csv file, a comma or semicolon), or give two aligned files."
        )
    wanted = [name for name in (columns or "").split(",") if name.strip(" 0123456789")]
    # A title may have a comma in it, or a date beside it. A header further down shows it up.
    for i, cells in enumerate(rows[start : start + 5] if header is not False else [], start):
        has_wanted = wanted and set(map(known.fold, wanted)) <= set(map(known.fold, cells))
        if has_wanted or known.is_header(cells, rows[i + 1] if i + 1 < len(rows) else []):
            start, header = i, True
            break
        is_title = re.search("^#|:$", _filled(cells)[0])
        if sum(map(known.is_text, cells)) >= 2 and len(cells) == len(rows[-1]) and not is_title:
            break  # it may be a pair
    if start:
        title = quote(_filled(rows[0])[0])
        notify(f"Skipped {_count(start)} of title, from {table.unit} {lines[0]}: {title}.")
    if header:
        shown = ", ".join(map(quote, _filled(rows[start])))
        notify(f"Skipped the header on {table.unit} {lines[start]}: {shown}. --no-header keeps it.")
    below = dict(islice(table.rows.items(), start + bool(header), None))
    return replace(table, rows=below, heading=rows[start] if header else None)


def _choose_columns(
    table: Table, heading: list[str], columns: str | None, notify: Notify
) -> list[int]:
    labels = [f"{i} {quote(name)}" if name else str(i) for i, name in enumerate(heading, 1)]
    choice = f"Give --columns two of these, source first, by name or number: {', '.join(labels)}."
    if columns is None:
        sample = list(islice(table.rows.values(), SAMPLE))
        values = [_filled([_at(cells, i) for cells in sample]) for i in range(len(heading))]
        chosen = known.by_name(heading, known.with_sentences(heading, values))
    else:
        chosen = []
        for name in columns.split(","):
            if len(found := known.called(name, heading)) != 1:
                many = "more than one" if found else "no"
                raise UserError(f"{table.name} has {many} column {quote(name.strip())}. {choice}")
            chosen += found
        if len(chosen) != 2 or chosen[0] == chosen[1]:
            raise UserError("--columns takes two different columns, source first: 2,1 or en,de.")
    if len(chosen) != 2:
        many = "More" if chosen[2:] else "Fewer"
        raise UserError(f"{many} than two columns of {table.name} seem to hold sentences. {choice}")
    if table.heading or len(heading) > 2:
        hint = " --columns A,B chooses otherwise." if columns is None else ""
        notify(f"Translating from column {labels[chosen[0]]} to column {labels[chosen[1]]}.{hint}")
    return chosen


def _misshapen(table: Table, width: int, chosen: bool) -> set[int]:
    """The lines on which a separator inside an unquoted sentence may have made an extra cell."""
    tabs, rows = table.separator == "\t", table.rows if table.separator else {}
    # Without a header it may be the common width that is wrong, if most sentences have commas.
    trusted = tabs or table.heading
    odd = [i for i, r in rows.items() if _filled(r[width:]) or (1 < len(r) < width and not trusted)]
    if len(odd) <= max(1 if trusted else 0, len(rows) // 10):
        return set(odd)
    if tabs and chosen:
        return set()
    cure = "Name the two to use with --columns" if tabs else "Put quotation marks round it"
    raise UserError(
        f"{table.name}, line {odd[0]}, has {len(rows[odd[0]])} cells where the table has "
        f"{width}. Does a sentence hold a {table.separator!r}? {cure}."
    )
