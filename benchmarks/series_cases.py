"""Steady series that must not raise an alarm, and slowing ones that should. Each maps a generator to a table."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

N = 400
TIME = np.linspace(0, 1, N)


def autoregression(rng, coefficients=(0.6,), n=N, draw=None):
    shocks = (draw or rng.normal)(size=n + 300)
    return lfilter([1], np.r_[1, np.negative(coefficients)], shocks)[300:]


def changing(rng, persistence):
    series = rng.normal(size=len(persistence))
    for point in range(1, len(series)):
        series[point] += persistence[point] * series[point - 1]
    return series


def sampled(rng, times, rate):
    """A continuous process that recovers at `rate`, seen at uneven times."""
    kept = np.exp(-rate * np.diff(times, prepend=-np.inf))
    shocks = rng.normal(size=len(times)) * np.sqrt((1 - kept**2) / (2 * rate))
    for point in range(1, len(times)):
        shocks[point] += kept[point] * shocks[point - 1]
    return pd.Series(shocks, pd.Index(times, name="time"))


def columns(count, make):
    return np.column_stack([make() for _ in range(count)])


def with_outliers(rng):
    series = autoregression(rng)
    series[rng.integers(N // 2, size=5)] += rng.choice([-1, 1], 5) * rng.uniform(4, 15, 5)
    return series


def with_burst(rng):
    start = rng.integers(320, 380)
    return autoregression(rng) + 6 * np.isin(np.arange(N), start + np.arange(6))


def clustered_noise(rng):
    shocks, variance = rng.normal(size=N), 1
    for point in range(1, N):
        variance = 0.05 + 0.15 * shocks[point - 1] ** 2 + 0.8 * variance
        shocks[point] *= np.sqrt(variance)
    return lfilter([1], [1, -0.6], shocks)


def interpolated(rng):
    kept = np.flatnonzero(rng.random(N) > 0.6 * TIME**2)
    return np.interp(np.arange(N), kept, autoregression(rng)[kept])


def long_memory(rng, exponent):
    waves = np.fft.rfft(rng.normal(size=4 * N))
    return np.fft.irfft(waves / np.arange(1, len(waves) + 1) ** (exponent / 2))[:N]


def season(rng, period):
    angle = 2 * np.pi * np.arange(N) / period + rng.uniform(0, 7)
    return 3 * np.sin(angle) + np.sin(2 * angle)


def step(rng, size):
    return autoregression(rng) + 1.25 * size * (rng.uniform(0.55, 0.95) < TIME)


STEADY = {
    "white noise": lambda rng: rng.normal(size=N),
    "AR(1), 0.6": autoregression,
    "AR(1), 0.95": lambda rng: autoregression(rng, [0.95]),
    "AR(1), -0.7": lambda rng: autoregression(rng, [-0.7]),
    "damped oscillation": lambda rng: autoregression(rng, [1.3, -0.7]),
    "random walk": lambda rng: rng.normal(size=N).cumsum(),
    "ARMA(1, 1)": lambda rng: lfilter([1, 0.7], [1], autoregression(rng)),
    "moving average of 5": lambda rng: np.convolve(autoregression(rng, n=N + 4), np.ones(5), "valid"),
    "long memory (1/f)": lambda rng: long_memory(rng, 1),
    "rounded to 1 SD": lambda rng: np.round(autoregression(rng, [0.8]) / 1.67),
    "40 points": lambda rng: autoregression(rng, n=40),
    "3,000 points": lambda rng: autoregression(rng, n=3000),
    "drift that steepens": lambda rng: autoregression(rng) + 30 * np.sqrt(1.03 - TIME),
    "wandering mean": lambda rng: autoregression(rng, [0.3]) + 2 * np.sin(14 * TIME**2 + rng.uniform(0, 7)),
    "noise triples": lambda rng: autoregression(rng) * (1 + 2 * TIME),
    "clustered noise (GARCH)": clustered_noise,
    "heavy tails (t, 3 df)": lambda rng: autoregression(rng, draw=lambda size: rng.standard_t(3, size)),
    "measurement noise": lambda rng: autoregression(rng, [0.9]) + 1.5 * rng.normal(size=N),
    "measurement noise fades": lambda rng: autoregression(rng, [0.8]) + 1.5 * (1 - TIME) * rng.normal(size=N),
    "shocks grow under measurement noise": lambda rng: autoregression(rng, [0.8]) * (0.5 + TIME) + rng.normal(size=N),
    "counts rise from near zero": lambda rng: rng.poisson(np.exp(0.5 * autoregression(rng, [0.7]) + 3 * TIME)),
    "slow, with a wandering mean": lambda rng: (
        autoregression(rng, [0.85]) + 5 * np.sin(10 * TIME**2 + rng.uniform(0, 7))
    ),
    "five early outliers": with_outliers,
    "a late burst of six outliers": with_burst,
    "leaving a ceiling": lambda rng: np.minimum(autoregression(rng) + 1.5 - 5 * TIME, 0),
    "season of 12": lambda rng: autoregression(rng) + season(rng, 12),
    "season that grows": lambda rng: autoregression(rng) + season(rng, 30.4) * (0.5 + TIME),
    "step of 1.5 SD": lambda rng: step(rng, 1.5),
    "step of 3 SD": lambda rng: step(rng, 3),
    "step of 10 SD": lambda rng: step(rng, 10),
    "gaps, 60% to none": lambda rng: np.where(rng.random(N) < 0.6 * (1 - TIME), np.nan, autoregression(rng)),
    "sampling 5 times denser": lambda rng: sampled(rng, np.cumsum(2.5 - 2 * TIME), 0.3),
    "random times, ever denser": lambda rng: sampled(rng, np.cumsum(rng.exponential(2.5 - 2 * TIME)), 0.3),
    "interpolated gaps": interpolated,
    "counts with runs of zeros": lambda rng: rng.poisson(np.exp(autoregression(rng, [0.8]) - 0.5)),
    "recovery speeds up": lambda rng: changing(rng, 0.9 - 0.7 * TIME),
    "10 variables": lambda rng: columns(10, lambda: autoregression(rng, [rng.uniform(0, 0.9)])),
    "10 variables, noise triples": lambda rng: columns(10, lambda: autoregression(rng) * (1 + 2 * TIME)),
    "6 linked random walks": lambda rng: (rng.normal(size=(N, 1)) + 0.3 * rng.normal(size=(N, 6))).cumsum(axis=0),
    "40 variables, 50 points": lambda rng: columns(40, lambda: autoregression(rng, n=50)),
}

# The system is steady, but what is measured of it changes in the way that slowing down would change it.
KNOWN_FAULTS = {
    "shocks grow more persistent": lambda rng: lfilter([1], [1, -0.4], changing(rng, 0.7 * TIME)),
}

SLOWING = {
    "AR(1), 0.3 to 0.8": lambda rng: changing(rng, 0.3 + 0.5 * TIME),
    "the same, with a season": lambda rng: changing(rng, 0.3 + 0.5 * TIME) + season(rng, 12),
    "the same, 25% missing": lambda rng: np.where(rng.random(N) < 0.25, np.nan, changing(rng, 0.3 + 0.5 * TIME)),
    "the same, among 9 slow variables": lambda rng: np.column_stack(
        [changing(rng, 0.3 + 0.5 * TIME), columns(9, lambda: autoregression(rng, [0.8]))]
    ),
    "the same, 100 points": lambda rng: changing(rng, np.linspace(0.3, 0.8, 100)),
    "AR(1), 0.4 to 0.9, slight measurement noise": lambda rng: changing(rng, 0.4 + 0.5 * TIME) + rng.normal(0, 0.5, N),
    "AR(1), 0.6 to 0.95, heavy measurement noise": lambda rng: changing(rng, 0.6 + 0.35 * TIME) + rng.normal(0, 1.5, N),
    "AR(1), 0.9 to 0.99, 2,000 points": lambda rng: changing(rng, np.linspace(0.9, 0.99, 2000)),
}
