import numpy as np
import pytest

from foreshock.methods import single_sample
from foreshock.methods.markers import EPSILON
from foreshock.methods.single_sample import alarm_threshold, single_sample_scores


def test_the_score_matches_adding_the_sample_and_correlating_again(monkeypatch):
    monkeypatch.setattr(single_sample, "VARIANCE_PRIOR", 0)
    values = np.random.default_rng(0).normal(size=(200, 13))
    reference, sample = values[:, :12], values[:, 12]
    deviation = np.abs(sample - reference.mean(axis=1)) / reference.std(axis=1) * np.sqrt(12 / 13)
    others, group = np.split(np.argsort(deviation), [196])
    change = np.abs(np.corrcoef(values) - np.corrcoef(reference))
    inside, outside = change[np.ix_(group, group)].sum() / 12, change[np.ix_(group, others)].mean()
    expected = deviation[group].mean() * inside / (outside + EPSILON)
    assert single_sample_scores(sample[:, None], reference) == pytest.approx([expected])


def test_the_threshold_holds_over_a_whole_watch():
    scores = np.random.default_rng(1).lognormal(size=(3000, 20))
    alarms = [row[12:].max() > alarm_threshold(row[:12], 12, 8, 0.05) for row in scores]
    assert 0.03 < np.mean(alarms) < 0.06
