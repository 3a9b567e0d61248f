"""A table, and its Markdown, CSV and LaTeX. Every name stays text in each."""

import itertools
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from saliency_bench.results.text import csv_text

_ROWS_ON_A_PAGE = 40


@dataclass(frozen=True)
class Column:
    heading: str
    group: str = ""
    name: str = ""
    """The column's name in CSV; by default, its heading."""
    csv_only: bool = False


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None
    bold: bool = False
    interval: tuple[float, float] | None = None
    underlined: bool = False
    sign: str = ""
    """A superscript that the table's legend explains."""
    key: str = ""
    """What CSV holds in place of the text, such as a row's label."""
    deviation: float | None = None
    """The standard deviation between runs."""
    number_format: str = "z.3f"
    """The format of the interval's ends."""

    @property
    def deviation_text(self) -> str:
        if self.deviation is None:
            return ""
        # Three decimals would print runs that nearly agree as if they agreed.
        return f" ± {self.deviation:.{4 if 0 < self.deviation < 0.0005 else 3}f}"

    @property
    def interval_text(self) -> str:
        ends = (format(end, self.number_format) for end in self.interval or ())
        return f"[{', '.join(ends)}]" if self.interval else ""


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    """Remarks that are shown below the table. In LaTeX they are only comments."""
    origin: str = ""
    """Goes into every CSV row, since a CSV has no caption."""
    folded: bool = False
    """Too long to print: it becomes a CSV, and a closed part of the page."""
    legend: Sequence[str] = ()
    """What a reader of the printed table must know."""

    def printed(self) -> Self:
        """Without the columns that are only for CSV."""
        kept = [index for index, column in enumerate(self.columns) if not column.csv_only]
        rows = [[row[index] for index in kept] for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in kept], rows=rows)

    def groups(self) -> list[tuple[str, int]]:
        """Headings that span columns, with their widths; empty if there are none."""
        runs = itertools.groupby(column.group for column in self.columns)
        spans = [(group, len(list(members))) for group, members in runs]
        return spans if any(group for group, _ in spans) else []

    def is_numeric(self, column: int) -> bool:
        return any(row[column].value is not None for row in self.rows)

    def _has_deviations(self, column: int) -> bool:
        return any(row[column].deviation is not None for row in self.rows)

    def _flat_headings(self) -> list[str]:
        """Headings for a single line. Where some repeat, each begins with its group."""
        headings = [column.heading for column in self.columns]
        if len(set(headings)) == len(headings):
            return headings
        return [f"{c.group} {c.heading}".strip() for c in self.columns]

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return f"| {' | '.join(cells)} |"

        def show(cell: Cell) -> str:
            text = f"**{markdown_text(cell.text)}**" if cell.bold else markdown_text(cell.text)
            text = (f"<ins>{text}</ins>" if cell.underlined else text) + cell.deviation_text
            text += markdown_text(cell.sign)
            return f"{text} <sub>{cell.interval_text}</sub>" if cell.interval else text

        lines = [
            markdown_text(self.caption),
            "",
            line([markdown_text(heading) for heading in self._flat_headings()]),
        ]
        lines.append(
            line(["--:" if self.is_numeric(i) else ":--" for i in range(len(self.columns))])
        )
        lines += [line([show(cell) for cell in row]) for row in self.rows]
        notes = [f"- {markdown_text(note)}" for note in (*self.legend, *self.notes)]
        return "\n".join(lines + (["", *notes] if notes else [])) + "\n"

    def csv(self) -> str:
        columns: list[list[object]] = []
        for index, column in enumerate(self.columns):
            name, cells = column.name or column.heading, [row[index] for row in self.rows]
            is_numeric = self.is_numeric(index) or all(cell == Cell("-") for cell in cells)
            columns.append([name, *(c.value if is_numeric else c.key or c.text for c in cells)])
            if any(cell.interval for cell in cells):
                lows, highs = zip(*(cell.interval or (None, None) for cell in cells), strict=True)
                columns += [[f"{name}_low", *lows], [f"{name}_high", *highs]]
            if self._has_deviations(index):
                columns.append([f"{name}_sd", *(cell.deviation for cell in cells)])
        if self.origin:
            columns.append(["origin", *[self.origin] * len(self.rows)])
        return csv_text(zip(*columns, strict=True))

    def latex(self) -> str:
        """Needs only booktabs. A long table goes on in further floats, under the same number."""
        parts = math.ceil(len(self.rows) / _ROWS_ON_A_PAGE) or 1
        step = math.ceil(len(self.rows) / parts)
        lines = [f"% {latex_text(note)}" for note in self.notes]
        for part in range(parts):
            caption = rf"\caption{{{latex_text(self.caption)}}}\label{{tab:{self.name}}}"
            lines += [
                r"\begin{table*}[htbp]",
                rf"\centering{self._latex_size()}",
                r"\addtocounter{table}{-1}\caption{Continued.}" if part else caption,
                r"\smallskip",
                *self._tabular(self.rows[part * step : (part + 1) * step]),
            ]
            if self.legend:
                legend = " ".join(map(latex_text, self.legend))
                lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {legend}}}")
            lines.append(r"\end{table*}")
        return "\n".join([*lines, ""])

    def _latex_size(self) -> str:
        has_runs = any(map(self._has_deviations, range(len(self.columns))))
        size, gap = (
            ("scriptsize", 3)
            if len(self.columns) > (6 if has_runs else 10)
            else ("footnotesize", 4)
        )
        return rf"\{size}\setlength{{\tabcolsep}}{{{gap}pt}}"

    def _tabular(self, rows: Sequence[Sequence[Cell]]) -> list[str]:
        def line(cells: Sequence[str]) -> str:
            return " & ".join(cells) + r" \\"

        def show(cell: Cell) -> str:
            text = re.sub(r"^-(?=\d)", "$-$", latex_text(cell.text))
            text = rf"\textbf{{{text}}}" if cell.bold else text
            text = rf"\underline{{{text}}}" if cell.underlined else text
            text += cell.deviation_text.replace("±", r"$\pm$")
            sign = rf"\textsuperscript{{{latex_text(cell.sign)}}}" if cell.sign else ""
            # A sign takes no room after a number, so that the digits stay aligned.
            return text + (rf"\rlap{{{sign}}}" if sign and cell.value is not None else sign)

        # Means line up on the left where only some of them are followed by a deviation.
        layout = "".join(
            "r" if self.is_numeric(i) and not self._has_deviations(i) else "l"
            for i in range(len(self.columns))
        )
        lines = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule"]
        if groups := self.groups():
            lines.append(line([rf"\multicolumn{{{n}}}{{c}}{{{latex_text(g)}}}" for g, n in groups]))
            spans = zip(groups, itertools.accumulate(width for _, width in groups), strict=True)
            lines.append(
                "".join(rf"\cmidrule(lr){{{end - n + 1}-{end}}}" for (g, n), end in spans if g)
            )
        lines += [line([latex_text(column.heading) for column in self.columns]), r"\midrule"]
        lines += [line([show(cell) for cell in row]) for row in rows]
        return [*lines, r"\bottomrule", r"\end{tabular}"]


def markdown_text(text: str) -> str:
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*_\[\]|~$]|^[#+])", r"\\\1", text)


_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_LATEX = {
    **{character: rf"\{character}" for character in "&%$#_{}"},
    # After a row's end, a bracket or star would be read as that command's option.
    **{character: f"{{{character}}}" for character in "[]*"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"},
    **{
        unicodedata.lookup(f"GREEK SMALL LETTER {n.replace('lambda', 'lamda')}"): rf"$\{n}$"
        for n in _GREEK.split()
    },
    **{"↑": r"$\uparrow$", "↓": r"$\downarrow$", "†": r"$\dagger$", "±": r"$\pm$", '"': "''"},
}
_LATEX_ACCENTS = set("\u0300\u0301\u0302\u0303\u0306\u0307\u0308\u030a\u030b\u030c\u0327")


def latex_text(text: str) -> str:
    def escape(character: str) -> str:
        base, *marks = list(unicodedata.normalize("NFD", character))
        latin = ord(character) < 0x180 and base.isascii() and set(marks) <= _LATEX_ACCENTS
        known = character.isprintable() and (latin or character in "ßæÆøØœŒłŁ")
        # pdfLaTeX stops at a letter that it has no glyph for.
        return _LATEX.get(character, character if known else f"(U+{ord(character):04X})")

    escaped = "".join(map(escape, unicodedata.normalize("NFC", " ".join(text.split()))))
    return re.sub("-(?=-)", "-{}", escaped)
