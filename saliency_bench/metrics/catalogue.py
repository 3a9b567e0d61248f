"""The built-in metrics as `Metric` objects, which say what each needs and how it is shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.errors import BenchError
from saliency_bench.core.fixations import Fixations
from saliency_bench.core.lazy import lazy
from saliency_bench.maps.prediction import resize_map
from saliency_bench.metrics import distribution, location
from saliency_bench.metrics.location import Negatives
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.metrics.protocol import Protocol

Need = Literal["points", "density", "other images", "durations"]
Derived = Literal["density", "equalised", "shuffled", "expected", "sim"]
"""Which map of a predicted density a metric is scored on."""


@dataclass
class ImageTruth:
    """One image's ground truth, which a metric's `compute` receives.

    Its parts are built on first use and shared by all models.

    Attributes
    ----------
    pixels : ndarray
        The flat indices of the fixated pixels, as the protocol counts them.
    density : PreparedMap
        The human density. Its array is `density.values`.
    fixations : Fixations or None
        The fixations, or None if the dataset has only densities.
    shape : (int, int)
        The image's height and width.
    """

    protocol: Protocol
    shape: Shape
    fixations: Fixations | None
    make_density: Callable[[], Array]
    make_negatives: Callable[[], Negatives]
    make_baseline: Callable[[], Array]

    @lazy
    def every_pixel(self) -> Array:
        """Flat indices of the fixated pixels, with repeats."""
        assert self.fixations is not None
        return self.fixations.pixels(self.shape)

    @lazy
    def pixels(self) -> Array:
        """Flat indices of the fixated pixels, as the protocol counts them."""
        return np.unique(self.every_pixel) if self.protocol.distinct_points else self.every_pixel

    @property
    def weights(self) -> Array | None:
        """The weight of each entry of `every_pixel`, or None if fixations are not weighted."""
        return None if self.fixations is None else self.fixations.weight

    @lazy
    def stored_density(self) -> PreparedMap:
        """The human density at its own size, which differs if the dataset's files are scaled."""
        return PreparedMap(self.make_density())

    @lazy
    def density(self) -> PreparedMap:
        """The human density at the image's size."""
        stored = self.stored_density
        if stored.shape == self.shape:
            return stored
        return PreparedMap(resize_map(stored.values, self.shape, "bicubic"))

    @lazy
    def negatives(self) -> Negatives:
        return self.make_negatives()

    @lazy
    def baseline(self) -> Array:
        """The centre bias's probability at each entry of `every_pixel`."""
        return self.make_baseline()


@dataclass(frozen=True, eq=False)
class Metric:
    """A metric that a plug-in can add, under the entry-point group `saliency_bench.metrics`.

    Parameters
    ----------
    name : str
        The name for `--metric` and for the columns of results.
    compute : callable
        `compute(saliency, truth)` returns one image's score. `saliency.values` is the map at the
        image's size. `truth.pixels` holds the flat indices of the fixated pixels, and
        `truth.density.values` is the human density.
    needs : tuple of {"points", "density", "other images"}, default ("points",)
        The ground truth that `compute` reads: fixations, the human density, or the fixations on the
        other images.
    higher_is_better : bool, default True
        The direction in which models are ranked and tuned.
    label : str, optional
        The heading in tables and figures. By default it is the name.
    description : str, optional
        One line for `bench list`.
    protocols : tuple of str, default ("mit", "tuebingen")
        The protocols under which the metric is defined.
    derived : {"density", "equalised", "shuffled", "expected", "sim"}, default "density"
        The map that `compute` receives if a model predicts a density: the density itself, the
        density with an equalised histogram, the density divided by the model's mean over the other
        images, the density blurred by the dataset's sigma, or the map with the best expected SIM.
    """

    name: str
    compute: Callable[[PreparedMap, ImageTruth], float]
    needs: tuple[Need, ...] = ("points",)
    higher_is_better: bool = True
    label: str = ""
    description: str = ""
    protocols: tuple[str, ...] = ("mit", "tuebingen")
    derived: Derived = "density"

    @property
    def needs_probabilities(self) -> bool:
        """Whether only a density has it, and no ordinary map."""
        return self.name in ("ig", "ll")


def _sauc(saliency: PreparedMap, truth: ImageTruth) -> float:
    if truth.protocol.thresholded_sauc:
        return location.threshold_auc(saliency, truth.pixels, truth.negatives)
    return location.rank_auc(saliency, truth.pixels, truth.negatives, truth.weights)


def _ig_of_each(density: PreparedMap, truth: ImageTruth) -> Array:
    return location.information_gains(density, truth.every_pixel, truth.baseline)


def _ll_of_each(density: PreparedMap, truth: ImageTruth) -> Array:
    return location.information_gains(density, truth.every_pixel, np.array(1 / density.size))


def _mean_bits(bits: Array, truth: ImageTruth, name: str) -> float:
    if not np.isfinite(mean := float(np.average(bits, weights=truth.weights))):
        raise BenchError(f"the density is 0 at a fixation, so {name} is minus infinity")
    return mean


def _of_scanpaths(saliency: PreparedMap, truth: ImageTruth) -> float:
    raise BenchError("this metric compares scanpaths, not maps")


_OF_FIXATIONS = ("mit", "tuebingen", "next-fixation")
_SCANPATH_METRICS = {
    "mm_vector": ("MM vector", "MultiMatch: similarity of the saccades as vectors"),
    "mm_direction": ("MM direction", "MultiMatch: similarity of the saccades' directions"),
    "mm_length": ("MM length", "MultiMatch: similarity of the saccades' lengths"),
    "mm_position": ("MM position", "MultiMatch: similarity of the fixations' positions"),
    "mm_duration": ("MM duration", "MultiMatch: similarity of the fixations' durations"),
    "scanmatch": ("ScanMatch", "Best alignment of two paths on a 16 x 12 grid"),
    "scanmatch_duration": ("ScanMatch dur.", "ScanMatch with each fixation repeated by duration"),
    "sed": ("SED", "String edit distance on a 5 x 5 grid"),
    "stde": ("STDE", "Scaled time-delay embedding: similarity of runs of fixations"),
    "sequence_score": ("Sequence Score", "Longest common sequence of fixation clusters"),
    "dtw": ("DTW", "Dynamic time warping: least sum of distances, in pixels"),
    "frechet": ("Fréchet", "Discrete Fréchet distance, in pixels"),
}
_METRICS = (
    Metric(
        "auc_judd",
        lambda saliency, truth: location.judd_auc(saliency, truth.pixels),
        label="AUC-Judd",
        description="ROC area with a threshold at each fixated pixel",
        protocols=("mit",),
    ),
    Metric(
        "auc_borji",
        lambda saliency, truth: location.threshold_auc(saliency, truth.pixels),
        label="AUC-Borji",
        description="ROC area at eleven thresholds, against all pixels",
        protocols=("mit",),
        derived="equalised",
    ),
    Metric(
        "auc",
        lambda saliency, truth: location.rank_auc(saliency, truth.pixels, None, truth.weights),
        label="AUC",
        description="Share of (fixation, pixel) pairs that the fixation wins",
        protocols=("tuebingen", "next-fixation"),
    ),
    Metric(
        "sauc",
        _sauc,
        needs=("points", "other images"),
        label="sAUC",
        description="Shuffled AUC, against the fixations on other images",
        derived="shuffled",
    ),
    Metric(
        "sim",
        lambda saliency, truth: distribution.sim(
            saliency, truth.density, truth.protocol.sim_from_minimum
        ),
        needs=("density",),
        label="SIM",
        description="Overlap with the human density",
        derived="sim",
    ),
    Metric(
        "emd",
        lambda saliency, truth: distribution.emd(saliency, truth.density),
        needs=("density",),
        higher_is_better=False,
        label="EMD",
        description="Exact earth mover's distance to the human density",
        protocols=("mit",),
        derived="expected",
    ),
    Metric(
        "cc",
        lambda saliency, truth: distribution.cc(saliency, truth.density),
        needs=("density",),
        label="CC",
        description="Pearson's correlation with the human density",
        derived="expected",
    ),
    Metric(
        "kl",
        lambda saliency, truth: distribution.kl(saliency, truth.density, truth.protocol.kl_epsilon),
        needs=("density",),
        higher_is_better=False,
        label="KL",
        description="Divergence from the human density",
        derived="expected",
    ),
    Metric(
        "nss",
        lambda saliency, truth: location.nss(
            saliency, truth.pixels, truth.protocol.nss_ddof, truth.weights
        ),
        label="NSS",
        description="Mean z-score at the fixations",
        protocols=_OF_FIXATIONS,
    ),
    Metric(
        "ig",
        lambda density, truth: _mean_bits(_ig_of_each(density, truth), truth, "ig"),
        needs=("points", "other images"),
        label="IG",
        description="Bits per fixation over the centre bias, for densities",
        protocols=_OF_FIXATIONS,
    ),
    Metric(
        "ll",
        lambda density, truth: _mean_bits(_ll_of_each(density, truth), truth, "ll"),
        label="LL",
        description="Bits per fixation over a uniform density, for densities",
        protocols=("next-fixation",),
    ),
    *(
        Metric(
            name,
            _of_scanpaths,
            needs=("points", "durations") if name.endswith("duration") else ("points",),
            higher_is_better=name not in ("sed", "dtw", "frechet"),
            label=label,
            description=description,
            protocols=("scanpath",),
        )
        for name, (label, description) in _SCANPATH_METRICS.items()
    ),
)
BUILT_IN_METRICS = {metric.name: metric for metric in _METRICS}


def _sauc_of_each(saliency: PreparedMap, truth: ImageTruth) -> Array:
    of_each = location.threshold_areas if truth.protocol.thresholded_sauc else location.rank_shares
    return of_each(saliency, truth.every_pixel, truth.negatives)


FIXATION_SCORES: dict[Metric, Callable[[PreparedMap, ImageTruth], Array]] = {
    BUILT_IN_METRICS["auc_borji"]: lambda saliency, truth: location.threshold_areas(
        saliency, truth.every_pixel
    ),
    BUILT_IN_METRICS["auc"]: lambda saliency, truth: location.rank_shares(
        saliency, truth.every_pixel
    ),
    BUILT_IN_METRICS["sauc"]: _sauc_of_each,
    BUILT_IN_METRICS["nss"]: lambda saliency, truth: location.z_scores(
        saliency, truth.every_pixel, truth.protocol.nss_ddof
    ),
    BUILT_IN_METRICS["ig"]: _ig_of_each,
    BUILT_IN_METRICS["ll"]: _ll_of_each,
}
"""These metrics are means of a score for each fixation. All others change with their number."""
