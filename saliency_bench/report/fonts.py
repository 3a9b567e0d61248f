"""Fonts for names in any script."""

from collections.abc import Collection
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from saliency_bench.core.progress import notice

DEFAULT_FONT = "DejaVu Sans"


def choose_fonts(figure: Figure) -> set[str]:
    """Let each text fall back on installed fonts. Returns the characters that none has."""
    texts = figure.findobj(Text)
    lacking = {c for text in texts for c in text.get_text() if not (c.isascii() or c.isspace())}
    installed = {font.name for font in font_manager.fontManager.ttflist if font.weight == 400}
    families = [DEFAULT_FONT]
    for family in (DEFAULT_FONT, *sorted(installed)):
        # The last resort has a placeholder for everything, and a bitmap font cannot be scaled.
        if lacking and not family.startswith("Last Resort"):
            with suppress(RuntimeError):
                wanted = font_manager.FontProperties(family=[family])
                font = font_manager.get_font(font_manager.findfont(wanted))
                if drawn := {c for c in lacking if font.get_char_index(ord(c))}:
                    families, lacking = [*families, family], lacking - drawn
    for text in texts:
        text.set_fontfamily(list(dict.fromkeys(families)))
    return lacking


def report_lacking(characters: Collection[str]) -> None:
    if characters:
        notice(
            f"No installed font has {' '.join(sorted(characters)[:20])}, so the figures show boxes "
            "there. Install one that does, such as Noto, and delete matplotlib's font cache."
        )
