"""Process-wide settings for the command and its workers, which a library must not impose."""

import os
import sys
from functools import cache


class _WithoutPotExtras:
    """Hides from POT, and from nobody else, the optional packages that EMD does not use."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name not in ("sklearn", "networkx"):
            return
        frame = sys._getframe(1)
        while frame.f_back and "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        if frame.f_globals.get("__name__", "").startswith("ot."):
            raise ModuleNotFoundError(name, name=name)


@cache
def prepare_process() -> None:
    # POT would import every array library and helper that is installed, which takes seconds.
    for backend in ("PYTORCH", "JAX", "CUPY", "TENSORFLOW"):
        os.environ.setdefault(f"POT_BACKEND_DISABLE_{backend}", "1")
    sys.meta_path.insert(0, _WithoutPotExtras)
    # Idle BLAS threads would spin for a tenth of a second on each core before they sleep.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
