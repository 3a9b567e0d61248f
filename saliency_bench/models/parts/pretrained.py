"""The weight files of pretrained networks. Those named here are pinned, but any of timm's works."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import file_digest
from saliency_bench.core.progress import notice

VGG16 = "vgg16.tv_in1k"
DINOV2_SMALL = "vit_small_patch14_dinov2.lvd142m"
CLIP_BASE = "vit_base_patch16_clip_quickgelu_224.openai"
DETR = "facebook/detr-resnet-50"


class Pin(NamedTuple):
    revision: str
    sha256: str
    repository: str = ""
    """By default, timm's repository of the network's name."""
    file: str = "model.safetensors"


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
    CLIP_BASE: Pin(
        "977e3dd0ec55ab8da155f2fbeb6b5f54948b6e3d",
        "4b8699299b1e8997753c64b052ba32031449d5d853f55a039148560ee02b820f",
        "timm/vit_base_patch16_clip_224.openai",
        "open_clip_model.safetensors",
    ),
    DETR: Pin(
        "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
        "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
        DETR,
    ),
}


def backbone_hashes(*names: str) -> dict[str, str]:
    return {n: PINS[n].sha256 if n in PINS else _weights(n)[1] for n in names}


def weight_file(name: str) -> Path:
    """A network's weights, from huggingface.co or its cache. Pinned files are checked by hash."""
    return _weights(name)[0]


def hub_file(repository: str, revision: str, name: str) -> Path:
    """Download a file from huggingface.co. No request is made if it is already in the cache."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, name, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    notice(f"Downloading {repository} from huggingface.co (once)")
    try:
        return Path(str(hf_hub_download(repository, name, revision=revision)))
    except Exception as error:
        raise BenchError(f"Could not download {name} of {repository}: {error}") from None


@cache
def _weights(name: str) -> tuple[Path, str]:
    if name in PINS:
        pin = PINS[name]
        path = hub_file(pin.repository or f"timm/{name}", pin.revision, pin.file)
    else:
        import timm

        config = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
        if config is None or not config.hf_hub_id:
            raise BenchError(f"timm has no pretrained backbone called '{name}'.")
        file = (config.hf_hub_filename or "model").replace("_pytorch_model.bin", "_model")
        path = hub_file(
            config.hf_hub_id, "main", f"{file.removesuffix('.safetensors')}.safetensors"
        )
    found = file_digest(path)
    if name in PINS and found != PINS[name].sha256:
        raise BenchError(
            f"The weights of {name} have the SHA-256 {found}, not {PINS[name].sha256}. Delete "
            f"{path.resolve()}, and they are downloaded again."
        )
    return path, found
