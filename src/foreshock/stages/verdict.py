"""The test: find modules blind to the stages, then ask whether any of them fluctuates more at some stage."""

from dataclasses import dataclass, replace

import numpy as np

from foreshock.methods.dispersion import Layout, detectable_rise, exchangeable, spread_test, windows_of
from foreshock.methods.modules import Fit, activity, find_modules, hangs_together
from foreshock.methods.residuals import TINY, basis_of, indicators, normalise
from foreshock.parallel import Jobs
from foreshock.stages.options import Options
from foreshock.stages.study import Study

MOST_FINDINGS = 10
FIRM_EVIDENCE = 40  # modules with less may be accidents of the search, and get less of the test's attention
SAME_MODULE = 0.7  # correlation between two modules' levels
DONOR_WEIGHT = 4
WIDEST_WINDOW = 3  # stages


@dataclass(frozen=True)
class Finding:
    module: int
    stage: int
    """Where the module fluctuates most, within the stages from `first` to `last`."""
    first: int
    last: int
    stages_p_value: float
    control_p_value: float = np.nan

    @property
    def p_value(self) -> float:
        return float(np.fmax(self.stages_p_value, self.control_p_value))


@dataclass(frozen=True)
class Verdict:
    modules: Fit
    levels: np.ndarray
    """Modules x samples."""
    findings: list[Finding]
    """Those that are significant, best first, or else the best alone."""
    stage_p_values: np.ndarray
    detectable_rise: float | None


def judge(study: Study, options: Options, jobs: Jobs) -> Verdict:
    design, residuals = study.design, study.residuals
    modules = find_modules(residuals.even, residuals.freedom.sum(), np.random.default_rng(options.seed))
    views = activity(residuals, design.groups, modules.loadings)
    tested, layout = _replicates(study, views, options)
    prior = np.minimum(0, (modules.evidence - FIRM_EVIDENCE) / 12).clip(-3)
    outcome = spread_test(tested, layout, prior=prior, resamples=options.resamples, seed=options.seed, jobs=jobs)

    member = indicators(layout.stage)
    variance = np.square(tested[0]) @ member / (layout.freedom @ member)
    peaks = np.argmax(variance[:, :, None] * layout.covers, axis=1)
    p_values = outcome.p_values.copy()
    for module in np.flatnonzero(p_values.min(axis=1) < 0.5):
        doubtful = modules.evidence[module] < 20 * np.count_nonzero(modules.membership[module] > 0.5)
        pattern = modules.pattern[module]
        if doubtful and not hangs_together(
            residuals.even, residuals.freedom.sum(), design.groups, pattern, options.seed
        ):
            p_values[module] = 1

    # Near the smallest p-value that the shuffles can give, the evidence ranks findings better than they do.
    ranking = np.lexsort((-outcome.evidence.ravel(), np.maximum(p_values, options.alpha / 5).ravel()))
    candidates = [
        Finding(int(module), int(peaks[module, window]), *layout.windows[window].tolist(), p_values[module, window])
        for module, window in zip(*np.unravel_index(ranking, p_values.shape), strict=True)
    ]
    findings = _distinct(candidates, _alike(modules, views[0]), options.alpha)
    stage_p_values = np.ones(len(design.labels))
    if design.case.all():
        np.minimum.at(stage_p_values, peaks.ravel(), p_values.ravel())
    else:
        findings = _beyond_controls(findings, study, views, options)
        stage_p_values[:] = np.nan
        np.fmin.at(stage_p_values, [found.stage for found in findings], [found.p_value for found in findings])

    significant = [found for found in findings if found.p_value <= options.alpha]
    rise = None if significant else detectable_rise(layout, outcome.chance, options.alpha, options.seed)
    return Verdict(modules, views[0], significant or findings[:1], stage_p_values, rise)


def _replicates(study: Study, views: np.ndarray, options: Options) -> tuple[np.ndarray, Layout]:
    """The modules' levels in each independent replicate of the main arm, and how those may be shuffled."""
    design, stages = study.design, len(study.design.labels)
    windows = windows_of(stages, np.clip(stages // (2 if options.moments else 3), 1, WIDEST_WINDOW))
    stage, strata, views = design.stage[design.case], design.strata[design.case], views[..., design.case]
    if not design.cells:
        return views, Layout(stage, strata, windows, basis_of(study.terms[design.case]))
    _, first, donors = np.unique(design.codes("label", "subject")[design.case], return_index=True, return_inverse=True)
    spread = _spread_by(views, donors)
    if (visiting := design.visitors[design.case][first]).any():  # some donors' cells always vary more
        own = np.unique(visiting, return_inverse=True)[1]
        spread /= _spread_by(spread, own)[..., own] + TINY
    return spread, Layout(stage[first], strata[first], windows, np.empty((len(first), 0), np.float32), DONOR_WEIGHT)


def _spread_by(levels: np.ndarray, units: np.ndarray) -> np.ndarray:
    member = indicators(units)
    return np.sqrt(np.square(levels) @ member / member.sum(axis=0))


def _alike(modules: Fit, levels: np.ndarray) -> np.ndarray:
    """Modules x modules: whether two follow one pattern, or have half their genes in common."""
    levels, members = normalise(levels), normalise((modules.membership > 0.5).astype(np.float32))
    return (np.abs(levels @ levels.T) > SAME_MODULE) | (members @ members.T > 0.5)


def _distinct(candidates: list[Finding], alike: np.ndarray, alpha: float) -> list[Finding]:
    """The best candidate, and each further significant one that is not an earlier one under another name."""
    findings = candidates[:1]
    for new in candidates[1:]:
        if new.p_value > alpha or len(findings) == MOST_FINDINGS:
            break
        if not any(
            alike[new.module, old.module] and new.first <= old.last and old.first <= new.last for old in findings
        ):
            findings.append(new)
    return findings


def _beyond_controls(findings: list[Finding], study: Study, views: np.ndarray, options: Options) -> list[Finding]:
    """Also require that each module fluctuates more than it does in the controls, paying for each one tried."""
    design = study.design
    people = design.codes("control", "subject") if options.subject else np.arange(len(design.stage))
    checked = []
    for found in findings:
        during = (found.first <= design.stage) & (design.stage <= found.last)
        used = during if (during & ~design.case).any() else during | ~design.case
        _, first, units = np.unique(people[used], return_index=True, return_inverse=True)
        levels = exchangeable(views[:, found.module], basis_of(study.terms))[:, None, used]
        arms = design.case[used][first].astype(int)
        layout = Layout(arms, np.zeros(len(arms)), np.array([[1, 1]]), np.empty((len(arms), 0), np.float32))
        outcome = spread_test(
            _spread_by(levels[:1], units), layout, prior=np.zeros(1), resamples=options.resamples, seed=options.seed
        )
        p_value = min(1.0, len(findings) * outcome.p_values.item())
        checked.append(replace(found, control_p_value=p_value))
    return sorted(checked, key=lambda found: max(found.p_value, options.alpha))
