"""Find where a complex system changes state, and say how sure that is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "AutoregressiveHMM": "methods.hmm",
    "InputError": "errors",
    "Monitor": "series",
    "Provenance": "provenance",
    "estimate_dosage": "genome",
    "kendall_tau": "series",
    "load": "result",
    "rolling_indicators": "series",
    "scan_genome": "genome",
    "scan_series": "series",
    "scan_stages": "stages",
    "write_report": "report",
}
_PACKAGES = ("genome", "io", "plot", "series", "simulate", "stages")
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from foreshock.errors import InputError as InputError
    from foreshock.genome import estimate_dosage as estimate_dosage
    from foreshock.genome import scan_genome as scan_genome
    from foreshock.methods.hmm import AutoregressiveHMM as AutoregressiveHMM
    from foreshock.provenance import Provenance as Provenance
    from foreshock.report import write_report as write_report
    from foreshock.result import load as load
    from foreshock.series import Monitor as Monitor
    from foreshock.series import kendall_tau as kendall_tau
    from foreshock.series import rolling_indicators as rolling_indicators
    from foreshock.series import scan_series as scan_series
    from foreshock.stages import scan_stages as scan_stages


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_PACKAGES]
