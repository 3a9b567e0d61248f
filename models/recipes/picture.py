"""Redraws the README's picture from three photographs that scikit-image ships.

Run it from the repository's root: python models/recipes/picture.py
"""

import numpy as np
from PIL import Image
from skimage import data

import saliency_bench as sb
from saliency_bench.imaging.write import overlay

HEIGHT, GAP = 240, 6

model, columns = sb.load_model("dino-ensemble"), []
for pixels in (data.astronaut(), data.rocket(), data.coffee()):
    size = round(HEIGHT * pixels.shape[1] / pixels.shape[0]), HEIGHT
    for shown in (Image.fromarray(pixels), overlay(pixels, model.predict(pixels))):
        columns.append(
            np.pad(shown.resize(size), [(0, GAP), (0, GAP), (0, 0)], constant_values=255)
        )
sheet = np.concatenate([np.concatenate(columns[row::2], axis=1) for row in (0, 1)])
Image.fromarray(sheet[:-GAP, :-GAP]).save("models/dino-ensemble.jpg", quality=88)
