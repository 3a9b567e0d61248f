"""The fixations of an EyeLink .asc file, as the rows of a table.

The lines and messages are those of SR Research's EyeLink and Data Viewer manuals. They are read
here because the libraries do not give what is needed: pymovements keeps a fixation's times but not
its position, and eyelinkio reads only the binary .edf.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.datasets.own_data.cells import Rows
from saliency_bench.datasets.own_data.settings import add_lines

_MESSAGE = re.compile(r"MSG\s+([\d.]+)\s+(?:(-?\d+)\s+)?(.*)")
_IMAGE = re.compile(r"!V IMGLOAD\s+(FILL|CENTER|TOP_LEFT)\s+(.+?)((?:\s+-?[\d.]+){0,4})")
_OF_THE_TRACKER = re.compile(r"!|ELCL|RECCFG|THRESHOLDS|CAMERA_|PUPIL_DATA|TRIAL_RESULT")
_LIKE_AN_ONSET = re.compile(r"onset|synctime|(display|stim\w*|image)[ _]?(on|start)", re.I)
_BOX = ("left", "top", "center x", "center y", "width", "height")
_FIXATION = ("efix eye", "efix start", "efix duration", "efix x", "efix y")
_TAKEN = ("x", "y", "index", "onset", "duration")
"""Trial variables of these names would be mistaken for a fixation's own columns."""


@dataclass
class _Slide:
    """What the screen showed from a time on."""

    start: float
    image: str = ""
    kind: str = ""
    numbers: list[str] = field(default_factory=list)
    timed: bool = False
    """Whether its message was sent during the recording, and so says when it appeared."""


@dataclass
class _Block:
    """One stretch of recording, from START to END."""

    start: float
    variables: dict[str, str]
    screen: list[float]
    slides: list[_Slide]
    fixations: list[tuple[int, list[str]]] = field(default_factory=list)
    messages: list[tuple[float, str]] = field(default_factory=list)
    """The experiment's own, with their times."""


def asc_rows(
    lines: Iterable[str], is_image: Callable[[str], bool], onset_message: str | None
) -> Rows:
    """Yield a header, and a row for each fixation on each slide that it overlaps in time."""
    blocks = _Parser().read(lines)
    if not any(block.fixations for block in blocks):
        raise BenchError("it has no EFIX lines; convert the .edf with its events")
    loaded = {slide.image for block in blocks for slide in block.slides} - {""}
    shown = set(filter(is_image, loaded))
    if onset_message is None:
        _ask_about_messages(blocks, shown)
    elif onset_message:
        _start_at(onset_message, blocks, shown)
    variables = list(dict.fromkeys(name for block in blocks for name in block.variables))
    header = ["recording block", *_FIXATION, "gaze_coords width", "gaze_coords height"]
    header += [f"variable {name}" if name.lower() in _TAKEN else name for name in variables]
    header += ["imgload", *(f"imgload {name}" for name in _BOX)] if loaded else []
    yield 0, header
    trial = 0
    for block in blocks:
        screen = [str(side) for side in block.screen[2:]] or ["", ""]
        # Where no message shows one of the study's images, a variable must name the block's.
        whole = _Slide(block.start, "" if shown or not block.slides else block.slides[-1].image)
        slides = sorted([whole, *(block.slides if shown else ())], key=lambda slide: slide.start)
        for slide, end in zip(slides, [*(s.start for s in slides[1:]), math.inf], strict=True):
            counts = slide.image in shown or not shown
            trial += counts
            rest = [block.variables.get(name, "") if counts else "" for name in variables]
            rest += [slide.image, *_box(slide, block.screen)] if loaded else []
            for line, (eye, began, ended, duration, x, y) in block.fixations:
                lasts = float(ended) >= slide.start or not shown
                if slide.start < end and float(began) < end and lasts:
                    onset = str(float(began) - slide.start)
                    yield line, [str(trial), eye, onset, duration, x, y, *screen, *rest]


def _ask_about_messages(blocks: list[_Block], shown: set[str]) -> None:
    """A recording may begin before its image, and then only a message marks the image's onset."""
    texts, recorded = Counter[str](), [block for block in blocks if block.fixations]
    for block in recorded:
        own = next((slide for slide in block.slides if slide.image in shown), None)
        # Messages within 50 ms of the image's start would mark the same moment.
        start, last = (own or block).start + 50, float(block.fixations[-1][1][1])
        later = (text for time, text in block.messages if start < time < last)
        marks = filter(_LIKE_AN_ONSET.search, later) if own and own.timed else later
        texts.update({text.split()[0] if text else "" for text in marks} - {""})
    if usual := sorted(text for text, count in texts.items() if count > len(recorded) / 2):
        best = next(filter(_LIKE_AN_ONSET.search, usual), usual[0])
        raise BenchError(
            f"its recordings hold the message(s) {abridged(usual)}, so the image may have appeared "
            'later than they began. Name the message that marks its onset, or "" if none does, '
            + add_lines(f"onset_message = {json.dumps(best, ensure_ascii=False)}  # check it")
        )


def _start_at(message: str, blocks: list[_Block], shown: set[str]) -> None:
    for block in (block for block in blocks if block.fixations):
        own = next((slide for slide in block.slides if slide.image in shown), None)
        times = (time for time, text in block.messages if f"{text} ".startswith(f"{message} "))
        if (time := next(times, None)) is not None:
            (own or block).start = time
        elif own or not shown:
            line = block.fixations[0][0]
            raise BenchError(f"the recording at line {line} has no message '{message}'")


def _box(slide: _Slide, screen: list[float]) -> list[str]:
    """The values of `_BOX`. An image without a stated size was shown at its own."""
    left, top, width, height = [*map(str, screen), "", "", "", ""][:4]
    if slide.kind == "FILL":
        return [left, top, "", "", width, height]
    x, y, *size = [*slide.numbers, "", "", "", ""][:4]
    if slide.kind == "TOP_LEFT":
        return [x or "0", y or "0", "", "", *size]
    if slide.kind and not x and screen:
        x, y = str(screen[0] + screen[2] / 2), str(screen[1] + screen[3] / 2)
    return ["", "", x, y, *size]


class _Parser:
    def __init__(self) -> None:
        self._blocks: list[_Block] = []
        self._recording = self._has_trial_ids = self._variables_come_first = False
        self._screen: list[float] = []
        self._variables: dict[str, str] = {}
        self._waiting: list[_Slide] = []
        """Images that were named before their recording began."""

    def read(self, lines: Iterable[str]) -> list[_Block]:
        for number, line in enumerate(lines, 1):
            if line.startswith(("EFIX", "MSG", "START", "END", "EVENTS")):
                try:
                    self._line(number, line.split(), line)
                except BenchError:
                    raise
                except (ValueError, IndexError):
                    raise BenchError(f"line {number} is cut short or damaged") from None
        if self._waiting and self._blocks and not (self._has_trial_ids or self._blocks[0].slides):
            raise BenchError(
                "its IMGLOAD messages stand between the recordings, and no TRIALID says which "
                "trial each belongs to. Export a Fixation Report from Data Viewer"
            )
        return self._blocks

    def _line(self, number: int, fields: list[str], line: str) -> None:
        if fields[0] == "EFIX":
            eye, began, ended, duration, x, y, _pupil = fields[1:8]
            float(began), float(ended)
            self._blocks[-1].fixations.append((number, [eye, began, ended, duration, x, y]))
        elif fields[0] == "START":
            start = float(fields[1])
            if not self._blocks:
                self._variables_come_first = bool(self._variables)
            elif not (self._has_trial_ids or self._variables_come_first):
                self._variables = {}
            for slide in self._waiting:
                slide.start = start
            self._blocks.append(_Block(start, self._variables, self._screen, self._waiting))
            self._recording, self._waiting = True, []
        elif fields[0] == "END":
            self._recording = False
            if self._variables_come_first and not self._has_trial_ids:
                self._variables = {}
        elif fields[0] == "EVENTS" and fields[1] != "GAZE":
            raise BenchError(f"its events are in {fields[1]} units; convert the .edf with GAZE")
        elif message := _MESSAGE.fullmatch(line.strip()):
            # A number before the text says how much earlier the event happened.
            self._message(float(message[1]) - int(message[2] or 0), message[3])

    def _message(self, time: float, text: str) -> None:
        words = text.split()
        if text.startswith(("GAZE_COORDS", "DISPLAY_COORDS")):
            left, top, right, bottom = map(float, words[-4:])
            self._screen = [left, top, right - left + 1, bottom - top + 1]
        elif text.startswith("TRIALID"):
            self._has_trial_ids, self._variables = True, {}
            if self._recording and self._blocks[-1].fixations:  # It goes on through several trials.
                self._blocks.append(_Block(time, self._variables, self._screen, []))
            elif self._recording:
                self._blocks[-1].variables = self._variables
        elif text.startswith("!V TRIAL_VAR ") and len(words) > 2:
            self._variables[words[2]] = " ".join(words[3:])
        elif text.startswith("!V CLEAR") and self._recording and self._blocks[-1].slides:
            self._blocks[-1].slides.append(_Slide(time))
        elif image := _IMAGE.fullmatch(text):
            slide = _Slide(time, image[2], image[1], image[3].split(), self._recording)
            in_trial = self._blocks and self._blocks[-1].variables is self._variables
            if self._recording:
                self._blocks[-1].slides.append(slide)
            elif self._has_trial_ids and in_trial and not self._blocks[-1].slides:
                slide.start = self._blocks[-1].start  # It was named after its recording ended.
                self._blocks[-1].slides.append(slide)
            else:
                self._waiting.append(slide)
        elif self._recording and not _OF_THE_TRACKER.match(text):
            self._blocks[-1].messages.append((time, text))
