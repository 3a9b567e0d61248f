"""A model, a dataset and a metric, as another package would add them."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

import saliency_bench as sb


class LocalContrast(sb.Model):
    """Distance from the image's mean colour."""

    name = "local-contrast"
    smoothing: float = 8.0

    def predict(self, image):
        distance = np.linalg.norm(image - image.mean(axis=(0, 1)), axis=2)
        return gaussian_filter(distance, self.smoothing)


def colour_displays():
    """The colour displays of demo (simulated observers)."""
    demo = sb.load_dataset("demo")
    stimuli = [stimulus for stimulus in demo.stimuli if stimulus.category == "colour"]
    return replace(demo, name="demo-colour", stimuli=stimuli)


def top_decile(saliency, truth):
    return np.mean(saliency.at(truth.pixels) > np.quantile(saliency.values, 0.9))


TOP_DECILE = sb.Metric("top-decile", top_decile, description="Fixations in the map's top tenth")
