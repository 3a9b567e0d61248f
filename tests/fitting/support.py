"""A small trainable model, and altered copies of images."""

import io

from PIL import Image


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
