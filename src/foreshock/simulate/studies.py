"""Staged studies with a known answer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foreshock.errors import InputError

SEVEN_NODE_GRID = (0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.005)
RESTING_SPREAD = 0.5  # of the leading module's shared factor, in units of one gene's noise


class SimulatedStudy(NamedTuple):
    expression: pd.DataFrame
    """Genes x samples."""
    samples: pd.DataFrame
    """With a column `stage`."""
    truth: dict[str, Any]
    """`tipping_stage`, which may be None, and `markers`."""


def staged_study(
    *,
    genes: int = 1000,
    module_size: int = 30,
    stages: int = 8,
    replicates: int | Sequence[int] = 10,
    rise: float = 8.0,
    tipping_stage: int | None = None,
    subjects: bool = False,
    heavy_tails: bool = False,
    counts: bool = False,
    seed: int = 0,
) -> SimulatedStudy:
    """A study in which one module's shared fluctuation is `rise` times as large at one stage. Stages are 1, 2, ...

    With `rise=1` nothing tips. Either way, two in five of the other genes sit in modules that are always there, and a
    tenth of all genes move to a new mean after the tipping stage. `replicates` is one number or one for each stage.
    `subjects` follows the same people throughout, each with their own levels. `counts` gives sequencing reads.
    """
    sizes = np.array([replicates] * stages if isinstance(replicates, int) else replicates)
    tipping = (2 * len(sizes) + 2) // 3 if tipping_stage is None else tipping_stage
    if not (0 < module_size <= genes and sizes.size and sizes.min() > 0 and 1 <= tipping <= len(sizes)):
        raise InputError(
            "A study needs replicates, a module no larger than its genes, and a tipping stage among its own."
        )
    rng = np.random.default_rng(seed)
    stage = np.repeat(np.arange(1, len(sizes) + 1), sizes)
    person = np.concatenate([np.arange(size) for size in sizes])

    def draw(*shape: int) -> np.ndarray:
        return rng.standard_t(4, shape) * np.sqrt(0.5) if heavy_tails else rng.standard_normal(shape)

    values = draw(genes, len(stage))
    leaders, others = np.split(rng.permutation(genes), [module_size])
    standing = np.array_split(others[: 2 * len(others) // 5], int(np.clip(len(others) // 100, 1, 12)))
    spreads = [RESTING_SPREAD * np.where(stage == tipping, rise, 1), *[1.0] * len(standing)]
    for members, spread in zip([leaders, *standing], spreads, strict=True):
        weights = rng.choice([-1, 1], len(members)) * rng.uniform(0.6, 1.2, len(members))
        values[members] += np.outer(weights, spread * draw(len(stage)))
    values += np.outer(rng.normal(0, 3, genes) * (rng.random(genes) < 0.1), stage > tipping)
    if subjects:
        values += rng.standard_normal((genes, sizes.max()))[:, person]
    values = rng.normal(8, 1.8, (genes, 1)) + rng.gamma(6, 0.06, (genes, 1)) * values
    if counts:
        values = rng.poisson(np.exp2(values.clip(max=30) + rng.normal(0, 0.6, len(stage))))

    names = np.array([f"gene{number}" for number in range(1, genes + 1)])
    tips = rise > 1
    study = _study(values, names, stage, tipping if tips else None, names[np.sort(leaders)].tolist() if tips else [])
    if subjects:
        study.samples["subject"] = [f"subject{number + 1}" for number in person]
    return study


def seven_node_drift(z: np.ndarray, q: float) -> np.ndarray:
    """The right-hand side of equation 15 in Chen and Li 2016. The first axis of `z` is the seven nodes."""
    q, off, on = abs(q), 1 / (1 + z), z / (1 + z)
    return np.array(
        [
            (2 - q) / 5 * on[1] - (2 + q) / 5 * z[0],
            (2 - q) / 5 * on[0] - (2 + q) / 5 * z[1],
            (5 - 2 * q) / 10 * (off[0] + off[1] - 2) - z[2],
            (7 - 2 * q) / 10 * (off[0] + off[1] - 2) + (off[2] + 2 * off[5] + 2 * on[6] - 3) / 5 - 1.2 * z[3],
            0.3 * (off[5] + on[6] - 1) - 1.4 * z[4],
            on[6] / 5 - 1.8 * z[5],
            on[5] / 5 - 1.8 * z[6],
        ]
    )


def seven_node_jacobian(q: float) -> np.ndarray:
    """At the resting point, by a complex step. Its slowest rate, -0.4 |q|, vanishes at q = 0."""
    return seven_node_drift(1e-20j * np.eye(7), q).imag / 1e-20


def seven_node_study(
    *, q: Sequence[float] = SEVEN_NODE_GRID, replicates: int = 20, noise: float = 5e-5, seed: int = 0
) -> SimulatedStudy:
    """Chen and Li's seven-node network, sampled at rest as `q` nears 0: a stage for each value, numbered from 1.

    Each replicate starts from the linearised system's steady distribution and then follows the full equations. The
    noise must be small, or the last stage falls over the edge that lies at a distance of about q.
    """
    from scipy.linalg import solve_continuous_lyapunov

    if 0 in q:
        raise InputError("At q = 0 the seven-node network has no steady state. Use a small value, such as 0.005.")
    rng, step, blocks = np.random.default_rng(seed), 0.02, []
    for value in q:
        covariance = solve_continuous_lyapunov(seven_node_jacobian(value), -np.eye(7))
        z = noise * np.linalg.cholesky(covariance) @ rng.standard_normal((7, replicates))
        for _ in range(100):
            z += step * seven_node_drift(z, value) + noise * np.sqrt(step) * rng.standard_normal(z.shape)
        blocks.append(z)
    names, stage = np.array([f"z{node}" for node in range(1, 8)]), np.repeat(np.arange(1, len(q) + 1), replicates)
    tipping = int(np.argmin(np.abs(q))) + 1 if np.abs(q).min() < 0.05 else None
    study = _study(np.hstack(blocks), names, stage, tipping, names[:4].tolist() if tipping else [])
    study.samples["q"] = np.repeat(q, replicates)
    return study


def _study(
    values: np.ndarray, genes: np.ndarray, stage: np.ndarray, tipping: int | None, markers: list[str]
) -> SimulatedStudy:
    samples = pd.Index([f"sample{number}" for number in range(1, len(stage) + 1)], name="sample")
    return SimulatedStudy(
        pd.DataFrame(values, pd.Index(genes, name="gene"), samples.rename(None)),
        pd.DataFrame({"stage": stage}, samples),
        {"tipping_stage": tipping, "markers": markers},
    )
