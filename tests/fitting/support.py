"""A small trainable model, and altered copies of images."""

import io

import numpy as np
from PIL import Image, ImageOps


def altered(path, factor, resampling=Image.BICUBIC):
    content = io.BytesIO()
    with Image.open(path) as image:
        size = round(image.width * factor), round(image.height * factor)
        image.resize(size, resampling).save(content, "JPEG", quality=50)
    return content


def with_copy(study, original, id):
    (study.folder / "images" / f"{id}.png").unlink()
    (study.folder / "images" / f"{id}.jpg").write_bytes(altered(original, 1).getvalue())


LEARNER = """
import saliency_bench as sb

class Memory(sb.TrainableModel):
    def fit(self, examples, runtime):
        return {"mean": np.mean([example.density() for example in examples], axis=0)}

    def load(self, runtime):
        mean = self.fitted().arrays()["mean"]
        return lambda image: mean
"""


def padded(image, sides, colour):
    """`sides` are the left, top, right and bottom border, as shares of the image's size."""
    return ImageOps.expand(image, tuple(map(round, np.multiply(sides, image.size * 2))), colour)


def cropped(image, sides):
    left, top, right, bottom = np.rint(np.multiply(sides, image.size * 2))
    return image.crop((left, top, image.width - right, image.height - bottom))


def recompressed(image, size):
    content = io.BytesIO()
    image.resize(size).save(content, "JPEG", quality=75)
    return Image.open(content)


CHANGES = {
    "grey": ImageOps.grayscale,
    "gamma 0.6": lambda image: image.point(lambda level: round(255 * (level / 255) ** 0.6)),
    "gamma 1.5": lambda image: image.point(lambda level: round(255 * (level / 255) ** 1.5)),
    "brighter": lambda image: image.point(lambda level: min(255, round(1.25 * level))),
    "mirrored": ImageOps.mirror,
    "letterbox": lambda image: padded(image, (0, 0.17, 0, 0.17), "black"),
    "white frame": lambda image: padded(image, (0.1, 0.1, 0.1, 0.1), "white"),
    "blue side": lambda image: padded(image, (0, 0, 0.2, 0), "blue"),
    "cropped all round": lambda image: cropped(image, (0.03, 0.03, 0.03, 0.03)),
    "cropped corner": lambda image: cropped(image, (0.05, 0.04, 0, 0)),
    "several": lambda image: recompressed(
        ImageOps.mirror(cropped(image, (0, 0.02, 0.03, 0.01))).convert("L"), (320, 240)
    ),
}


def scene(seed):
    """A simulated photograph: smooth, random patches of colour."""
    patches = np.random.RandomState(seed).randint(20, 236, (7, 9, 3), np.uint8)
    return Image.fromarray(patches).resize((240, 180), Image.BICUBIC)
