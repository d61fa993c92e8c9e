"""Reports made of tables and notes, shown as aligned text or as HTML."""

import html
import math
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

_LINE_WIDTH = 100
_GAP = "  "
_OMITTED = "..."
# Enough for an alphabet of classes; the columns of a microarray are for reading as attributes.
MOST_SHOWN = 30
_DIGITS = 5

type Grid = list[list[str]]


class Table(NamedTuple):
    """``values[i][j]`` stands in ``rows[i]`` under ``columns[j]``. Only the `shown` rows print."""

    title: str
    rows: Any
    columns: Any
    values: Any
    shown: Any = None

    @classmethod
    def of_columns(cls, title: str, rows: Any, columns: Mapping[str, Iterable[Any]]) -> Table:
        return cls(title, rows, list(columns), list(zip(*columns.values(), strict=True)))

    def grid(self) -> Grid:
        """The cells as text, with the headings in the first row and column."""
        columns = _shown(len(self.columns))
        rows = _shown(len(self.rows)) if self.shown is None else self.shown

        def line(heading: Any, cells: Any, show: Any) -> list[str]:
            return [_label(heading), *(_OMITTED if j is None else show(cells[j]) for j in columns)]

        return [line("", self.columns, _label)] + [
            [_OMITTED] * (len(columns) + 1)
            if i is None
            else line(self.rows[i], self.values[i], format_number)
            for i in rows
        ]

    def frame(self) -> Any:
        import pandas as pd

        rows = [self.values[i] for i in range(len(self.rows))]
        return pd.DataFrame(rows, list(self.rows), list(self.columns))


class Report:
    """Prints as text, and shows as HTML in a notebook."""

    def _parts(self) -> Iterator[Table | str]:
        """The tables and paragraphs, in order."""
        raise NotImplementedError

    def tables(self) -> dict[str, Any]:
        """Each table, whole, as a pandas data frame, by its title."""
        return {part.title: part.frame() for part in self._parts() if isinstance(part, Table)}

    def __repr__(self) -> str:
        return "\n\n".join(
            _table_text(part) if isinstance(part, Table) else textwrap.fill(part, _LINE_WIDTH)
            for part in self._parts()
        )

    def _repr_html_(self) -> str:
        parts = (
            _table_html(part) if isinstance(part, Table) else _element("p", part)
            for part in self._parts()
        )
        # These classes stop a notebook from reading what lies between two "$" as mathematics.
        return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"


def feature_names(names: list[str] | None, count: int) -> list[str]:
    """A frame's column names, or those that scikit-learn gives to the columns of an array."""
    return list(names) if names else [f"x{j}" for j in range(count)]


def format_number(value: Any) -> str:
    """With five significant digits, or all of those before the point."""
    if isinstance(value, Integral):
        return str(value)
    if value != value:
        return "NaN"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e7:
        return f"{value:.{_DIGITS - 1}e}"
    whole_digits = math.floor(math.log10(float(f"{abs(value):.{_DIGITS}g}"))) + 1
    return f"{value:.{max(_DIGITS - whole_digits, 0)}f}"


def format_list(names: Sequence[str]) -> str:
    rest = len(names) - MOST_SHOWN
    return ", ".join(names[:MOST_SHOWN]) + (f" and {rest} more" if rest > 0 else "")


def _shown(count: int) -> list[int | None]:
    """The positions to show, with None for those left out of the middle."""
    if count <= MOST_SHOWN:
        return list(range(count))
    end = MOST_SHOWN // 3
    return [*range(end), None, *range(count - end, count)]


def _label(name: Any) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(name))


def _width(text: str) -> int:
    """In a terminal, where East Asian characters take two cells and accents none."""
    letters = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in letters)


def _aligned(cells: Sequence[str], *, left: bool) -> list[str]:
    width = max(map(_width, cells))
    padded = ((cell, " " * (width - _width(cell))) for cell in cells)
    return [cell + padding if left else padding + cell for cell, padding in padded]


def _on_their_points(numbers: Sequence[str]) -> list[str]:
    """Padded on the right, so that their decimal points line up."""
    tails = [len(number) - len(number.partition(".")[0]) for number in numbers]
    longest = max(tails, default=0)
    return [number + " " * (longest - tail) for number, tail in zip(numbers, tails, strict=True)]


def _table_text(table: Table) -> str:
    """Columns that do not fit the line go on below, under the same row headings."""
    first, *columns = zip(*table.grid(), strict=True)
    headings = _aligned(first, left=True)
    blocks: Grid = []
    for heading, *numbers in columns:
        cells = _aligned([heading, *_on_their_points(numbers)], left=False)
        if not blocks or _width(blocks[-1][0] + _GAP + cells[0]) > _LINE_WIDTH:
            blocks.append(headings)
        blocks[-1] = [line + _GAP + cell for line, cell in zip(blocks[-1], cells, strict=True)]
    lines = (line.rstrip() for block in blocks for line in block)
    return "\n".join([table.title, *filter(None, lines)])


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(text)}</{tag}>"


def _table_html(table: Table) -> str:
    header, *body = table.grid()
    head = "".join(_element("th", cell) for cell in header)
    rows = "".join(
        f"<tr>{_element('th', heading)}{''.join(_element('td', cell) for cell in cells)}</tr>"
        for heading, *cells in body
    )
    title = _element("strong", table.title)
    return f"<p>{title}</p><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"
