"""Identifies this installation, so that it never uses values that another one has cached."""

import hashlib
import platform
from functools import cache
from pathlib import Path

_LIBRARIES = (
    *("numpy", "scipy", "pillow", "pot", "opencv-python-headless", "scikit-image", "scikit-learn"),
    *("onnxruntime", "torch", "timm", "transformers"),
)


def source_digest() -> str:
    """A hash of this package's source files. Shipped weights have checksums of their own."""
    root, hashed = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(root.rglob("[!.]*")):
        if (
            path.suffix in (".py", ".json", ".toml")
            and "weights" not in path.parts[len(root.parts) :]
        ):
            hashed.update(path.relative_to(root).as_posix().encode() + path.read_bytes())
    return hashed.hexdigest()


IMPORTED_SOURCE = source_digest()


@cache
def library_versions() -> dict[str, str]:
    from importlib import metadata

    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        for distribution in metadata.distributions(name=name):
            versions.setdefault(name, distribution.version)
    return versions
