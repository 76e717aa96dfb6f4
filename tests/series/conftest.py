import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def changing():
    """Make an AR(1) series whose coefficient moves from `first` to `last`."""

    def make(first, last=None, n=400, seed=0):
        values = np.random.default_rng(seed).normal(size=n)
        for point, persistence in enumerate(np.linspace(first, first if last is None else last, n - 1)):
            values[point + 1] += persistence * values[point]
        return pd.Series(values, name="x").rename_axis("time")

    return make
