"""The settings of a scan, checked once."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from foreshock.errors import InputError, suggestion
from foreshock.io.labels import Condition
from foreshock.methods.moments import MAX_ORDER
from foreshock.stages.order import MOST_STAGES

MOST_RESAMPLES = 100_000
PRESETS = ("default", "published")


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `scan_stages`."""

    stage: str
    stage_order: str | Sequence[Any] | None
    bins: int | None
    subject: str | None
    batch: str | None
    covariates: Sequence[str]
    where: Condition | None
    control: Condition | None
    reference: Condition | None
    moments: int | None
    preset: str
    alpha: float
    resamples: int
    seed: int

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise InputError(f"There is no preset '{self.preset}'. {suggestion(self.preset, PRESETS)}")
        if not isinstance(self.alpha, Real) or not 0 < self.alpha < 1:
            raise InputError(f"alpha must be between 0 and 1, such as 0.05, not {self.alpha!r}.")
        limits = {
            "bins": (2, MOST_STAGES),
            "moments": (2, MAX_ORDER),
            "resamples": (1, MOST_RESAMPLES),
            "seed": (0, 2**63),
        }
        for name, (least, most) in limits.items():
            value = getattr(self, name)
            optional = value is None and name in ("bins", "moments")
            if not optional and not (isinstance(value, Integral) and least <= int(value) <= most):
                raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
        if (self.resamples + 1) * self.alpha < 1:
            raise InputError(
                f"With {self.resamples} resamples no p-value can reach {self.alpha:g}. "
                f"Ask for at least {round(1 / self.alpha)}."
            )
