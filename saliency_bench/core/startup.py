"""Process-wide settings for the command and its workers, which a library must not impose."""

import os
import warnings


def prepare_process() -> None:
    # POT would import every array library that is installed, which takes seconds.
    for backend in ("PYTORCH", "JAX", "CUPY", "TENSORFLOW"):
        os.environ.setdefault(f"POT_BACKEND_DISABLE_{backend}", "1")
    # Idle BLAS threads would spin for a tenth of a second on each core before they sleep.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    # Our own limit, which is checked on every file, is a little above Pillow's warning.
    warnings.filterwarnings("ignore", "Image size .* exceeds limit")
