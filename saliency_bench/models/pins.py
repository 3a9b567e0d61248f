"""The pretrained networks that we know by name. Any other timm name works too."""

from typing import NamedTuple

VGG16 = "vgg16.tv_in1k"
DINOV2_SMALL = "vit_small_patch14_dinov2.lvd142m"
DETR = "facebook/detr-resnet-50"


class Pin(NamedTuple):
    revision: str
    sha256: str


# A fixed revision keeps scores, cached features and shipped read-outs valid if the hub changes.
PINS = {
    VGG16: Pin(
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    ),
    DINOV2_SMALL: Pin(
        "4610ca143709d58a633b6397a74412c2c3842454",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    ),
    DETR: Pin(
        "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
        "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    ),
}


def backbone_hashes(*names: str) -> dict[str, str]:
    return {name: PINS[name].sha256 if name in PINS else "unpinned" for name in names}
