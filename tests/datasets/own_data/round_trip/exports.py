"""What every writer shares: frames, samples, and the ways in which rows end up in files."""

import csv
import io
import itertools
import re
from dataclasses import dataclass, field

from tests.datasets.own_data.round_trip.studies import SCREEN, SHAPES, STEP, Fixation


@dataclass
class Export:
    study: object
    files: dict = field(default_factory=dict)
    stated: dict = field(default_factory=dict)
    """dataset.toml. A key that begins with "columns." stands under [columns]."""
    missing: dict = field(default_factory=dict)
    """Settings that nothing states. The reader may ask for these, and for nothing else."""
    from_first_fixation: bool = False
    lacks: set = field(default_factory=set)
    """Which of onset and duration the files do not hold."""
    starts: bool = False
    """Whether the files hold the fixations during which the images appeared."""

    def state_or_not(self, random, **settings):
        (self.stated if random.random() < 0.5 else self.missing).update(settings)


def chance(random, share=0.5):
    return random.random() < share


def screen_frame(export):
    """State the screen, and return the function from a fixation to its pixels."""
    export.stated |= {"screen": [*SCREEN], "placement": export.study.placement, "y_axis": "down"}
    return export.study.on_screen


def any_frame(random, export):
    """State a random frame, and return the function from a fixation to its coordinates."""
    study, on_screen = export.study, chance(random)
    units, origin = random.choice(
        [("pixels", 0), ("pixels", 1), ("pixels", "center"), ("fractions", 0), ("percent", 0)]
    )
    y_axis = "down" if origin == 1 else random.choice(["down", "up"])

    def converted(x, y, width, height):
        y = height - y if y_axis == "up" else y
        if origin == "center":
            return x - width / 2, y - height / 2
        whole = {"fractions": 1, "percent": 100}.get(units)
        return (x / width * whole, y / height * whole) if whole else (x + origin, y + origin)

    def coordinates(trial, fixation):
        if fixation.x is None:
            return None, None
        if on_screen:
            return converted(*study.on_screen(trial, fixation), *SCREEN)
        return converted(fixation.x, fixation.y, *SHAPES[trial.image][::-1])

    export.stated |= {"y_axis": y_axis, "origin": origin, "units": units}
    if on_screen and study.placement == "stretched" and chance(random):
        (left, top), (right, bottom) = converted(0, 0, *SCREEN), converted(*SCREEN, *SCREEN)
        export.stated["image_box"] = [left, top, right - left, abs(bottom - top)]
    elif on_screen:
        export.stated["screen"] = [*SCREEN]
        export.state_or_not(random, placement=study.placement)
    else:
        export.stated["placement"] = "centered"
    if units == "fractions" and "image_box" not in export.stated and chance(random):
        export.missing["units"] = export.stated.pop("units")
    return coordinates


def with_eyes(random, study):
    """For each trial, its fixations as (eye, index, fixation). The better eye has them all."""
    kind, rows = random.choice(["one", "changing", "both", "both in turn"]), {}
    for trial in study.trials:
        best, other = ("R", "L") if kind == "one" else random.sample("LR", 2)
        own = [(best, index, one) for index, one in enumerate(trial.fixations, 1)]
        seen = [one for one in trial.fixations if one.x is not None]
        seen.remove(random.choice(seen))
        second = [
            (other, index, Fixation(one.x + 0.5, one.y, one.onset, one.duration))
            for index, one in enumerate(seen if "both" in kind else (), 1)
        ]
        by = (lambda row: row[0]) if kind == "both in turn" else (lambda row: row[2].onset)
        rows[id(trial)] = sorted(own + second, key=by)
    return kind, rows


def samples(study, subject, *, cross=True):
    """Yield (trial, time, slide, fixation or None, number of the event among its kind)."""
    fixations, saccades = itertools.count(1), itertools.count(1)
    for trial in study.of(subject):
        events, number, last = [*trial.before, *trial.fixations], None, "nothing"
        for time in range(-400 if trial.before else 0, trial.end, STEP):
            now = next((e for e in events if e.onset <= time < e.onset + e.duration), None)
            if now is not last:
                number, last = next(fixations if now else saccades), now
            if time >= 0 or cross:
                slide = f"{trial.image}.png" if time >= 0 else "cross.png"
                yield trial, trial.start + time, slide, now, number


def save(random, export, rows, *, subject=None, image=None, titles=None, by_trial=True):
    """Put rows, each a (trial, cells by heading), into one file or many, and return the layout.

    `subject` and `image` are the headings of those columns, if the export has them. `by_trial`
    allows a file for each trial.
    """
    layouts = ["trial"] * by_trial
    if image or not by_trial:
        layouts += ["observer", "observer", *(["one", "one", "joined"] if subject else [])]
    layout, named = random.choice(layouts), export.study.repeats or chance(random)
    dropped = [subject] if layout in ("observer", "trial") and chance(random) else []
    if layout == "trial":
        dropped += [image] if chance(random) or not named else []
        rows = [(trial, cells) for trial, cells in rows if cells.get(image) != "cross.png"]
        pattern = {"file_names": "{subject}-{image}-*.csv"} if named else {}
        if image and image not in dropped:  # Then the whole name would pass for the observer's.
            export.stated |= pattern
        else:
            export.state_or_not(random, **pattern)
    simple = random.choice(["{subject}_{image}", "{image}_{subject}", "{subject}/{image}"])
    files = {}
    for trial, cells in rows:
        name = {
            "one": "fixations.csv",
            "joined": "fixations.csv",
            "observer": f"fixations/{trial.subject}.csv",
            "trial": f"fixations/{trial.subject}-{trial.image}-t{trial.number}.csv"
            if named
            else f"fixations/{simple.format(**vars(trial))}.csv",
        }[layout]
        part = trial.subject if layout == "joined" else None
        kept = {heading: value for heading, value in cells.items() if heading not in dropped}
        files.setdefault(name, {}).setdefault(part, (trial, []))[1].append(kept)
    write = _spelling(random)
    for name, parts in files.items():
        export.files[name] = "".join(
            (titles(trial) if titles else "") + write(own) for trial, own in parts.values()
        )
    return layout


def _spelling(random):
    """A function from rows to text, in one of the ways in which that is saved."""
    case = random.choice([str, str, str.upper, str.lower])
    unit = random.choice([r" \1", r"\1"])
    delimiter, mark = random.choice([(",", "."), ("\t", "."), ("\t", ","), (";", ",")])
    ending = random.choice(["\n", "\r\n"])

    def cell(value):
        return f"{value:.7f}".replace(".", mark) if isinstance(value, float) else value

    def write(rows):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter, lineterminator=ending)
        writer.writerow(re.sub(r" ([(\[])", unit, case(heading)) for heading in rows[0])
        writer.writerows(map(cell, row.values()) for row in rows)
        return text.getvalue()

    return write
