"""Sections of tables and figures, written as separate files and as one HTML page."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from saliency_bench.core import __version__
from saliency_bench.core.outputs import ListedOutput
from saliency_bench.report.figures import Drawing
from saliency_bench.report.fonts import report_lacking
from saliency_bench.report.tables.typesetting import Table, markdown_text


@dataclass(frozen=True)
class Thumbnail:
    caption: str
    jpeg: bytes


Gallery = list[tuple[str, list[Thumbnail]]]
"""Named rows of the same images."""


@dataclass
class Section:
    title: str
    text: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: list[Drawing] = field(default_factory=list)
    galleries: list[Gallery] = field(default_factory=list)
    print_only: list[Table] = field(default_factory=list)
    warning: str = ""


def write_page(
    folder: Path, title: str, sections: Sequence[Section], command: str = "report"
) -> Path:
    """Returns the path of the page, which needs no other file and no network."""
    files: dict[str, str | bytes] = {}
    markdown, latex = [f"# {markdown_text(title)}\n"], []
    for section in sections:
        markdown += [
            f"## {markdown_text(section.title)}\n",
            *(f"{markdown_text(t)}\n" for t in section.text),
        ]
        for table in section.tables:
            files[f"{table.name}.csv"] = table.csv()
            if table.folded:
                markdown.append(f"[{markdown_text(table.caption)}]({table.name}.csv)\n")
            else:
                files[f"{table.name}.md"] = table.markdown()
                markdown.append(table.markdown())
        for table in (*section.tables, *section.print_only):
            if not table.folded:
                files[f"{table.name}.tex"] = table.latex()
                latex.append(table.latex() + "\\clearpage\n")
        for figure in section.figures:
            files |= {
                f"{figure.name}.{suffix}": content for suffix, content in figure.files.items()
            }
            width = round(figure.inches * 130)
            image = f'<img src="{figure.name}.png" width="{width}" alt="{figure.name}">'
            markdown.append(f"{image}\n\n{markdown_text(figure.caption)}\n")
    report_lacking({c for s in sections for figure in s.figures for c in figure.lacking})
    files["report.md"] = "\n".join(markdown)
    files["tables.tex"] = (
        "\\documentclass{article}\n\\usepackage[landscape,margin=1.5cm]{geometry}\n"
        f"\\usepackage{{booktabs}}\n\\begin{{document}}\n{''.join(latex)}\\end{{document}}\n"
    )
    files["index.html"] = _html(title, sections)
    if command == "inspect":  # It is for looking at, not for a paper.
        files = {"index.html": files["index.html"]}
    with ListedOutput(folder, command).writing() as draft:
        for name, content in files.items():
            (draft / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / "index.html"


def _html(title: str, sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template("page.html").render(
        title=title, sections=sections, version=__version__
    )
