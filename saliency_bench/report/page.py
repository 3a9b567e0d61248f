"""Sections of tables and figures, written as separate files and as one HTML page."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from saliency_bench.core import __version__
from saliency_bench.core.outputs import ListedOutput
from saliency_bench.report.figures import Drawing
from saliency_bench.report.fonts import report_lacking
from saliency_bench.report.pictures import Gallery
from saliency_bench.report.tables.typesetting import Table, markdown_text


@dataclass
class Section:
    title: str
    text: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: list[Drawing] = field(default_factory=list)
    galleries: list[Gallery] = field(default_factory=list)
    print_only: list[Table] = field(default_factory=list)
    warning: str = ""
    scatter: Mapping[str, Any] | None = None
    """The data of an interactive plot of each image's scores."""
    parts: list["Section"] = field(default_factory=list)
    folded: bool = False
    """The page shows only its title until that is clicked."""


def write_page(
    folder: Path,
    title: str,
    sections: Sequence[Section],
    command: str = "report",
    *,
    summary: Sequence[str] = (),
    beside: Mapping[str, str] | None = None,
) -> Path:
    """Returns the path of the page, which needs no other file and no network.

    A report comes with each table and figure as files. Any other page comes with those `beside` it.
    """
    files: dict[str, str | bytes] = {}
    markdown, latex = [f"# {markdown_text(title)}\n", *_paragraphs(summary)], []
    for depth, section in _in_order(sections):
        if section.tables or section.figures or not (section.scatter or section.galleries):
            markdown += [f"{'#' * depth} {markdown_text(section.title)}\n"]
            markdown += _paragraphs(section.text)
        for table in section.tables:
            files[f"{table.name}.csv"] = table.csv()
            if table.folded:
                markdown.append(f"[{markdown_text(table.caption)}]({table.name}.csv)\n")
            else:
                files[f"{table.name}.md"] = text = table.printed().markdown()
                markdown.append(text)
        for table in (*section.tables, *section.print_only):
            if not table.folded:
                files[f"{table.name}.tex"] = text = table.printed().latex()
                latex.append(text + "\\clearpage\n")
        for figure in section.figures:
            files |= {
                f"{figure.name}.{suffix}": content for suffix, content in figure.files.items()
            }
            width = round(figure.inches * 130)
            image = f'<img src="{figure.name}.png" width="{width}" alt="{figure.name}">'
            markdown.append(f"{image}\n\n{markdown_text(figure.caption)}\n")
    report_lacking(
        {c for _, s in _in_order(sections) for figure in s.figures for c in figure.lacking}
    )
    files["report.md"] = "\n".join(markdown)
    files["tables.tex"] = (
        "\\documentclass{article}\n\\usepackage[landscape,margin=1.5cm]{geometry}\n"
        f"\\usepackage{{booktabs}}\n\\begin{{document}}\n{''.join(latex)}\\end{{document}}\n"
    )
    files["index.html"] = _html(title, summary, sections)
    if command != "report":  # Such a page is for looking at, not for a paper.
        files = {"index.html": files["index.html"], **(beside or {})}
    with ListedOutput(folder, command).writing() as draft:
        for name, content in files.items():
            (draft / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / "index.html"


def _in_order(sections: Sequence[Section], depth: int = 2) -> Iterator[tuple[int, Section]]:
    """Each section and then its parts, with the level of its heading."""
    for section in sections:
        yield depth, section
        yield from _in_order(section.parts, depth + 1)


def _paragraphs(texts: Sequence[str]) -> list[str]:
    return [f"{markdown_text(text)}\n" for text in texts]


def _html(title: str, summary: Sequence[str], sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template("page.html").render(
        title=title, summary=summary, sections=sections, version=__version__
    )
