"""The choices that change a score, gathered into named protocols."""

from dataclasses import MISSING, dataclass, fields, replace
from typing import Any, Literal

from saliency_bench.core.errors import unknown_name
from saliency_bench.imaging.resize import Kernel


@dataclass(frozen=True)
class Protocol:
    name: str
    metrics: tuple[str, ...]
    """The metrics for ordinary maps, in table order."""
    distinct_points: bool
    """Several fixations on one pixel count once."""
    prefers_dataset_density: bool
    """The dataset's own density maps are used, if it has any, in place of blurred fixations."""
    mirrored_density: bool
    """A computed density has mirrored borders, not zeros outside."""
    nss_ddof: int
    """The variance in NSS divides by the number of pixels minus this."""
    sim_from_minimum: bool
    """SIM subtracts each map's minimum first."""
    thresholded_sauc: bool
    """sAUC uses eleven thresholds, not ranks."""
    kl_epsilon: float
    resize: Kernel
    task: Literal["map", "next fixation", "scanpath"] = "map"
    """What a model is asked to predict."""
    blurred_as_is: bool = False
    """A density that learned from blurred maps is scored as it is, not on derived maps."""

    def record(self) -> dict[str, Any]:
        """What `run.json` says of it. Results are comparable only if this is equal.

        It leaves out the fields with defaults, so that a new field keeps old results comparable.
        """
        names = (field.name for field in fields(self) if field.default is MISSING)
        return {name: getattr(self, name) for name in names} | {"metrics": list(self.metrics)}

    @property
    def needs_order(self) -> bool:
        """Whether it scores the order of the fixations, and so needs a dataset's trials."""
        return self.task != "map"

    @property
    def all_metrics(self) -> tuple[str, ...]:
        """With those that need probabilities, in table order."""
        if self.task == "next fixation":
            return "ll", "ig", *self.metrics
        return self.metrics if self.task == "scanpath" else (*self.metrics, "ig")


MIT = Protocol(
    name="mit",
    metrics=("auc_judd", "auc_borji", "sauc", "sim", "emd", "cc", "kl", "nss"),
    distinct_points=True,
    prefers_dataset_density=True,
    mirrored_density=False,
    nss_ddof=1,
    sim_from_minimum=True,
    thresholded_sauc=True,
    kl_epsilon=2.0**-52,
    resize="bicubic",
    blurred_as_is=True,
)
TUEBINGEN = Protocol(
    name="tuebingen",
    metrics=("auc", "sauc", "sim", "cc", "kl", "nss"),
    distinct_points=False,
    prefers_dataset_density=False,
    mirrored_density=True,
    nss_ddof=0,
    sim_from_minimum=False,
    thresholded_sauc=False,
    kl_epsilon=2.2204e-16,
    resize="bilinear",
)
NEXT_FIXATION = replace(
    TUEBINGEN, name="next-fixation", task="next fixation", metrics=("auc", "nss")
)
SCANPATH = replace(
    TUEBINGEN,
    name="scanpath",
    task="scanpath",
    metrics=(
        *("mm_vector", "mm_direction", "mm_length", "mm_position", "mm_duration"),
        *("scanmatch", "scanmatch_duration", "sed", "sequence_score", "stde", "dtw", "frechet"),
    ),
)
PROTOCOLS = {protocol.name: protocol for protocol in (MIT, TUEBINGEN, NEXT_FIXATION, SCANPATH)}


def get_protocol(protocol: str | Protocol) -> Protocol:
    if isinstance(protocol, Protocol):
        return protocol
    if protocol not in PROTOCOLS:
        raise unknown_name("protocol", protocol, PROTOCOLS)
    return PROTOCOLS[protocol]
