"""Wherever the definitions match, the indicators are those of ewstools."""

import numpy as np
import pandas as pd
import pytest

from foreshock.series import kendall_tau, rolling_indicators
from foreshock.simulate.systems import simulate_series

ewstools = pytest.importorskip("ewstools")
NAMES = {"variance": "variance", "sd": "std", "cv": "cv", "ac1": "ac1", "ac3": "ac3", "skewness": "skew"}


@pytest.mark.parametrize("detrend", ["gaussian", "lowess", "none"])
def test_one_variable(detrend):
    series = simulate_series("harvesting", points=240, reach=0.9).series["biomass"]
    peer = ewstools.TimeSeries(series)
    if detrend != "none":
        peer.detrend(detrend.title())
    for compute in (peer.compute_var, peer.compute_std, peer.compute_cv, peer.compute_skew, peer.compute_kurt):
        compute()
    peer.compute_auto(lag=1)
    peer.compute_auto(lag=3)
    peer.compute_ktau()
    names = NAMES | {"kurtosis": "kurtosis"}
    ours = rolling_indicators(series, list(names), detrend=detrend)
    np.testing.assert_allclose(ours, peer.ews[list(names.values())], rtol=1e-6, atol=1e-9 * (detrend == "none"))
    np.testing.assert_allclose(kendall_tau(ours), [peer.ktau[name] for name in names.values()])


def test_dfa_and_spectral_peak(changing):
    series = changing(0.2, 0.8, n=120)
    peer = ewstools.TimeSeries(series)
    peer.detrend()
    peer.compute_dfa(rolling_window=100)
    peer.compute_spectrum(rolling_window=100, pspec_roll_offset=5)
    peer.compute_smax()
    ours = rolling_indicators(series, "dfa,spectral_peak", window=100)
    np.testing.assert_allclose(ours["dfa"], peer.ews["dfa"])
    np.testing.assert_allclose(ours["spectral_peak"].iloc[99::5], peer.ews_spec["smax"])


def test_leading_eigenvalue(changing):
    table = pd.DataFrame({name: changing(0.5, n=100, seed=seed) for seed, name in enumerate("abc")})
    peer = ewstools.core.MultiTimeSeries(table.copy())
    peer.detrend()
    peer.compute_covar(leading_eval=True)
    ours = rolling_indicators(table, "eigenvalue")
    np.testing.assert_allclose(ours["eigenvalue"], peer.ews["covar_leading_eval"])
