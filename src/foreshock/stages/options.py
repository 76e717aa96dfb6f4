"""The settings of a scan, checked once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from foreshock.errors import InputError, check_alpha, check_choice, check_whole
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
    scale: str | None
    preset: str
    alpha: float
    resamples: int
    seed: int

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, PRESETS)
        check_alpha(self.alpha)
        check_whole("resamples", self.resamples, 1, MOST_RESAMPLES)
        check_whole("seed", self.seed, 0)
        if self.bins is not None:
            check_whole("bins", self.bins, 2, MOST_STAGES)
        if self.moments is not None:
            check_whole("moments", self.moments, 2, MAX_ORDER)
        if (self.resamples + 1) * self.alpha < 1:
            raise InputError(
                f"With {self.resamples} resamples no p-value can reach {self.alpha:g}. "
                f"Ask for at least {round(1 / self.alpha)}."
            )
