"""Simulated studies: what happened, before any tracker wrote it down. Times are in ms."""

from dataclasses import dataclass, field
from itertools import pairwise

SHAPES = {"beach": (48, 64), "old_town": (48, 36), "07": (30, 64)}
SCREEN = (160, 96)
STEP = 20
"""The time between two samples."""


@dataclass
class Fixation:
    x: float | None
    y: float | None
    """In the image's pixels; None where the tracker lost the position."""
    onset: int
    duration: int


@dataclass
class Trial:
    subject: str
    number: int
    image: str
    start: int
    """When the image appeared, on the recording's clock."""
    fixations: list
    before: list = field(default_factory=list)
    """Fixations on the cross. The last one may last into the image."""

    @property
    def end(self):
        return self.fixations[-1].onset + self.fixations[-1].duration + STEP

    @property
    def carried(self):
        """The fixation during which the image appeared, as a list of one or none."""
        return [one for one in self.before if one.onset + one.duration > 0]


@dataclass
class Study:
    trials: list
    placement: str
    repeats: bool
    back_to_back: bool

    def of(self, subject):
        return [trial for trial in self.trials if trial.subject == subject]

    @property
    def subjects(self):
        return list(dict.fromkeys(trial.subject for trial in self.trials))

    def box(self, image):
        """Where the image lay on the screen: left, top, width, height."""
        height, width = SHAPES[image]
        if self.placement == "fitted":
            scale = min(SCREEN[0] / width, SCREEN[1] / height)
            width, height = scale * width, scale * height
        elif self.placement == "stretched":
            width, height = SCREEN
        return (SCREEN[0] - width) / 2, (SCREEN[1] - height) / 2, width, height

    def shares(self, trial, fixation):
        """A position as fractions of its image."""
        height, width = SHAPES[trial.image]
        return (None, None) if fixation.x is None else (fixation.x / width, fixation.y / height)

    def on_screen(self, trial, fixation):
        (x, y), (left, top, width, height) = self.shares(trial, fixation), self.box(trial.image)
        return (None, None) if x is None else (left + x * width, top + y * height)


def simulate(random, *, repeats, cross, gaps):
    """`repeats`, `cross` and `gaps` say what the export can hold; each then occurs by chance."""
    repeats, cross, gaps = (allowed and random.random() < 0.5 for allowed in (repeats, cross, gaps))
    trials, back_to_back = [], False
    for subject in random.sample(["P1", "P02", "Zoë", "s_4"], random.randint(1, 3)):
        images = [*SHAPES, *random.choices([*SHAPES], k=random.randint(1, 3) if repeats else 0)]
        random.shuffle(images)
        back_to_back |= any(a == b for a, b in pairwise(images))
        time = STEP * random.choice([50, 400, 250_000])
        for number, image in enumerate(images, 1):
            before, onset = [], STEP * random.randint(0, 6)
            if cross:
                lasts = random.random() < 0.5
                end = STEP * random.randint(2, 6) if lasts else -STEP
                height, width = SHAPES[image]
                before = [Fixation(width / 2 + 0.25, height / 2, -400, 400 + end)]
                onset = end + STEP * random.randint(1, 3)
            trial = Trial(
                subject, number, image, time, _scanpath(random, image, onset, gaps), before
            )
            trials.append(trial)
            time += trial.end + STEP * random.randint(25, 150)
    placement = random.choice(["centered", "fitted", "stretched"])
    return Study(trials, placement, repeats, back_to_back)


def _scanpath(random, image, onset, gaps):
    (height, width), fixations = SHAPES[image], []
    count = random.randint(4, 7)
    odd = random.randrange(count) if gaps and random.random() < 0.5 else None
    for number, column in enumerate(random.sample(range(2, width), count)):
        x, y = column + 0.25, random.randrange(2, height) + 0.5
        if number == odd:
            x, y = random.choice([(None, None), (-3.5, y), (x, height + 2.5)])
        fixations.append(Fixation(x, y, onset, STEP * random.randint(4, 18)))
        onset += fixations[-1].duration + STEP * random.randint(1, 3)
    return fixations
