"""Values as text, for CSV files and the terminal."""

import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import IO, Any

from profgrid.warehouse.rows import Rows

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
# The csv module leaves a lone \r bare, and a spreadsheet in another locale also splits at ; or a tab.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def csv_cell(value: Any) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if value is None:
        return ""
    if isinstance(value, float):
        return str(int(value) if value.is_integer() and abs(value) < 1e15 else value)
    if isinstance(value, int):
        return str(value).lower()  # a bool too
    text = " • ".join(map(str, value)) if isinstance(value, list) else str(value)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def unguarded(cell: str) -> str:
    """Without the apostrophe that `csv_cell` puts before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def write_csv(stream: IO[str], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    stream.writelines((",".join(map(csv_cell, row)) or '""') + "\n" for row in chain([columns], rows))


def csv_text(rows: Rows) -> str:
    stream = io.StringIO()
    write_csv(stream, rows.columns, rows.values)
    return stream.getvalue()


def one_line(text: str) -> str:
    """Control characters spelt out, so that a name cannot drive the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def table_lines(columns: Sequence[tuple[Sequence[str], str]], *, rule: bool = False) -> list[str]:
    """The one table printer. Each column is its texts, header first, and < or > for the side to align them on."""
    padded = []
    for texts, side in columns:
        header, *body = map(one_line, texts)
        width = max(map(len, [header, *body]))
        padded.append([f"{text:{side}{width}}" for text in (header, *["-" * width] * rule, *body)])
    return ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]


def text_table(rows: Rows) -> str:
    """A query's result, with numbers on the right. Nothing is cut, and a float keeps at least six digits."""
    columns = []
    for index, name in enumerate(rows.columns):
        values = [row[index] for row in rows.values]
        side = "<" if any(isinstance(value, str | list | bool) for value in values) else ">"
        columns.append(([name, *map(_shown, values)], side))
    return "\n".join(table_lines(columns, rule=True))


def duration_text(nanoseconds: float | None) -> str:
    """Three digits in the unit that suits."""
    if nanoseconds is None:
        return "–"
    scale, unit = next(
        (pair for pair in ((1e9, "s"), (1e6, "ms"), (1e3, "µs")) if abs(nanoseconds) >= pair[0] * 0.9995), (1, "ns")
    )
    value = nanoseconds / scale
    return f"{value:.0f} {unit}" if abs(value) >= 99.95 or not value else f"{value:#.3g} {unit}"


def _shown(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    return one_line(str(value).lower() if isinstance(value, bool) else str(value))
