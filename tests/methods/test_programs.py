import numpy as np
import pandas as pd

from foreshock.methods.programs import COMPONENTS, Programs, local_means, shared_profiles


def cohort(samples, genes=2000):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(genes, 2)) @ rng.normal(size=(2, samples))
    return shared.astype(np.float32), (shared + rng.normal(size=(genes, samples))).astype(np.float32)


def test_local_means_match_a_rolling_mean_within_each_stretch():
    values = np.random.default_rng(0).normal(size=(60, 3))
    parts = [pd.DataFrame(part).rolling(11, 1, center=True).mean() for part in np.split(values, [4, 35])]
    np.testing.assert_allclose(local_means(values, np.array([0, 4, 35, 60]), 10), pd.concat(parts), atol=1e-5)


def test_a_sample_is_explained_as_if_its_own_profile_were_absent():
    _, values = cohort(8)
    alone = Programs(values[:, 1:]).explained(values[:, :1])
    np.testing.assert_allclose(Programs(values).explained(values)[:, :1], alone, atol=1e-3)


def test_many_samples_give_components_that_explain_programs_and_leave_a_region():
    shared, values = cohort(260)
    profiles = shared_profiles(values[:, 10:], np.array([0, 2000]), 300)
    assert profiles.shape[1] == COMPONENTS
    values[500:1000, :10] += 1
    left = values[:, :10] - Programs(profiles).explained(values[:, :10])
    assert left[1000:].var() < 1 + 0.25 * shared[:, :10].var()
    assert abs(left[500:1000].mean() - 1) < 0.1
