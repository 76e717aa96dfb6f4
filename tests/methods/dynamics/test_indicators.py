import numpy as np
import pandas as pd
import pytest
from scipy.linalg import eigh
from scipy.signal import lfilter, welch

from foreshock.methods.dynamics.detrend import detrended
from foreshock.methods.dynamics.joint import JointFluctuations
from foreshock.methods.dynamics.windows import Windows
from foreshock.methods.markers import marker_index

GROUP = np.array([0, 2])


def each_window(values, windows, function):
    return [function(values[..., start:stop]) for start, stop in zip(windows.starts, windows.stops, strict=True)]


def slope(x):
    pairs = pd.DataFrame({"now": x, "before": x.shift()}).dropna()
    return np.polyfit(pairs["before"], pairs["now"], 1)[0]


@pytest.mark.parametrize("expanding", [False, True])
@pytest.mark.parametrize(
    ("name", "arguments", "twin"),
    [
        ("variance", (), pd.Series.var),
        ("sd", (), pd.Series.std),
        ("cv", (), lambda x: x.std() / x.mean()),
        ("skewness", (), pd.Series.skew),
        ("kurtosis", (), pd.Series.kurt),
        ("autocorrelation", (1,), pd.Series.autocorr),
        ("autocorrelation", (4,), lambda x: x.autocorr(4)),
        ("return_rate", (), lambda x: 1 - slope(x)),
    ],
)
def test_indicators_skip_gaps_as_pandas_does(name, arguments, twin, expanding):
    rng = np.random.default_rng(1)
    values = np.where(rng.random(90) < 0.15, np.nan, 1000 + rng.exponential(size=90))
    windows = Windows.over(90, 30, expanding=expanding)
    found = getattr(JointFluctuations(values, values, windows), name)(*arguments)
    np.testing.assert_allclose(found, each_window(values, windows, lambda x: twin(pd.Series(x))), rtol=1e-7)


def maf(part):
    return 1 - eigh(np.cov(np.diff(part)), np.cov(part), eigvals_only=True) / 2


@pytest.mark.parametrize(
    ("name", "arguments", "twin"),
    [
        ("eigenvalue", (), lambda part: np.linalg.eigvalsh(np.cov(part))[-1]),
        ("eigenvalue_share", (), lambda part: np.linalg.eigvalsh(np.cov(part))[-1] / np.trace(np.cov(part))),
        ("cross_correlation", (), lambda part: np.abs(np.corrcoef(part))[np.triu_indices(4, 1)].mean()),
        ("maf_max", (), lambda part: maf(part).max()),
        ("maf_min", (), lambda part: maf(part).min()),
        ("marker_index", (GROUP,), lambda part: marker_index(part, GROUP).score),
    ],
)
def test_joint_indicators_match_one_window_at_a_time(name, arguments, twin):
    rng = np.random.default_rng(2)
    values = rng.normal(size=(4, 4)) @ lfilter([1], [1, -0.6], rng.normal(size=(4, 70)))
    windows = Windows.over(70, 40)
    found = getattr(JointFluctuations(values[None], values[None], windows), name)(*arguments)
    np.testing.assert_allclose(found[0], each_window(values, windows, twin))


def test_reddening_compares_the_two_ends_of_welchs_spectrum():
    values = lfilter([1], [1, -0.7], np.random.default_rng(3).normal(size=200))
    power = welch(values, nperseg=40, return_onesided=False)[1][:21]
    found = JointFluctuations(values, values, Windows.over(200, 200)).reddening()
    assert found == pytest.approx(power[1:5].sum() / power[-4:].sum())


@pytest.mark.parametrize("method", ["gaussian", "lowess", "linear"])
def test_detrending_leaves_gaps_alone_and_is_not_bent_by_them(method):
    values = np.where(np.arange(200) % 50 < 10, np.nan, 7.0)
    np.testing.assert_allclose(detrended(values, method, 40), values - 7, atol=1e-9)


def test_lowess_at_anchors_stays_close_to_the_curve():
    curve = np.sin(np.arange(5000) / 900)
    noise = np.random.default_rng(4).normal(0, 0.1, 5000)
    assert np.abs(detrended(curve + noise, "lowess", 400) - noise).max() < 0.04
