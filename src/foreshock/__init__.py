"""Find where a complex system changes state, and say how sure that is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "AutoregressiveHMM": "methods.hmm",
    "InputError": "errors",
    "Provenance": "provenance",
    "load": "result",
    "scan_genome": "genome",
    "scan_series": "series",
    "scan_stages": "stages",
    "write_report": "report",
}
_PACKAGES = ("genome", "io", "plot", "series", "simulate", "stages")
__all__ = list(_HOMES)

if TYPE_CHECKING:
    pass


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_PACKAGES]
