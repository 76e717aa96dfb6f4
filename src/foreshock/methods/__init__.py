"""Numerical methods on bare arrays."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

# numba caches compiled code beside the package or in the home folder, and refuses to start if it can write to
# neither, as in many containers.
if "NUMBA_CACHE_DIR" not in os.environ and not any(
    os.access(folder, os.W_OK)
    for folder in (Path(__file__).parent, os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises for a user without one)
):
    os.environ["NUMBA_CACHE_DIR"] = _scratch = tempfile.mkdtemp(prefix="foreshock-")
    atexit.register(shutil.rmtree, _scratch, ignore_errors=True)
