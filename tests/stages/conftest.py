from functools import partial

import pytest

from foreshock import scan_stages
from foreshock.simulate.studies import staged_study


@pytest.fixture
def study():
    """Makes a small study that tips at stage 4 of 5."""
    return partial(staged_study, genes=150, module_size=20, stages=5, replicates=14)


@pytest.fixture
def scan():
    return partial(scan_stages, stage="stage", resamples=199, jobs=1)
