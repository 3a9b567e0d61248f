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
    files = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if (font.weight, font.style, font.stretch) == (400, "normal", "normal")
        # That one has a placeholder for everything.
        and not font.name.startswith("Last Resort")
    }
    families = [DEFAULT_FONT]
    for family in (DEFAULT_FONT, *sorted(files)):
        with suppress(RuntimeError, OSError):  # A font of bitmaps, or one since removed.
            font = font_manager.get_font(files[family]) if lacking else None
            if drawn := {c for c in lacking if font and font.get_char_index(ord(c))}:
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
