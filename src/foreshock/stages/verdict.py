"""The test: find modules blind to the stages, then ask whether any of them fluctuates more at some stage."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from foreshock.methods.dispersion import Layout, Outcome, detectable_rise, spread_test, windows_of
from foreshock.methods.modules import Fit, activity, find_modules, hangs_together
from foreshock.methods.residuals import TINY, basis_of, exchangeable, indicators, normalise
from foreshock.parallel import Jobs, thread_count
from foreshock.stages.options import Options
from foreshock.stages.study import Study

MOST_FINDINGS = 10
SEARCH_SEED = 0  # the user's seed only shuffles, so that more resamples settle the p-value
FIRM_EVIDENCE = 40  # modules with less may be accidents of the search, and get less of the test's attention
SAME_MODULE = 0.7  # correlation between two modules' levels
DOUBTFUL = 0.2  # a module with a smaller p-value must also be shown to hang together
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
        return max(self.stages_p_value, self.control_p_value)  # a missing second value never wins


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
    modules, views = _search(study, jobs)
    tested, layout = _replicates(study, views, options)
    prior = np.minimum(0, (modules.evidence - FIRM_EVIDENCE) / 12).clip(-3)
    outcome = spread_test(tested, layout, prior=prior, resamples=options.resamples, seed=options.seed, jobs=jobs)

    @cache
    def real(module: int, stage: int) -> bool:
        during = design.case & (design.stage == stage)
        return hangs_together(residuals, design.groups, modules, module, during, SEARCH_SEED)

    ranked = _ranked(tested[0], layout, outcome, options.alpha)
    vetted = (
        found if found.p_value > DOUBTFUL or real(found.module, found.stage) else replace(found, stages_p_value=1.0)
        for found in ranked
    )
    findings, stage_p_values = _best(vetted, _alike(modules, views[0]), len(design.labels), options.alpha)
    if not design.case.all():
        findings, stage_p_values[:] = _beyond_controls(findings, study, views, options), np.nan
    significant = [found for found in findings if found.p_value <= options.alpha]
    for found in findings:
        span = slice(found.first, found.last + 1) if significant else slice(found.stage, found.stage + 1)
        stage_p_values[span] = np.fmin(stage_p_values[span], found.p_value)
    rise = None if significant else detectable_rise(layout, outcome.chance, options.alpha, options.seed)
    return Verdict(modules, views[0], significant or findings[:1], stage_p_values, rise)


def _search(study: Study, jobs: Jobs) -> tuple[Fit, np.ndarray]:
    """The modules, and their levels as views x modules x samples."""
    rng, fits, views = np.random.default_rng(SEARCH_SEED), [], []
    for rows in study.parts:
        part = study.residuals.part(rows)
        fit = find_modules(part, rng, thread_count(jobs))
        fits.append(fit.placed(rows, len(study.genes)))
        views.append(activity(part, study.design.groups, fit.loadings))
    return Fit.joined(fits), np.concatenate(views, axis=1)


def _ranked(levels: np.ndarray, layout: Layout, outcome: Outcome, alpha: float) -> Iterator[Finding]:
    """Every module and window, best first. Near the least p-value that shuffles can give, the evidence decides."""
    member = indicators(layout.stage)
    variance = np.square(levels) @ member / (layout.freedom @ member)
    peaks, p_values = np.argmax(variance[:, :, None] * layout.covers, axis=1), outcome.p_values
    order = np.lexsort((-outcome.evidence.ravel(), np.maximum(p_values, alpha / 5).ravel()))
    for module, window in zip(*np.unravel_index(order, p_values.shape), strict=True):
        first, last = layout.windows[window].tolist()
        yield Finding(int(module), int(peaks[module, window]), first, last, float(p_values[module, window]))


def _best(ranked: Iterable[Finding], alike: np.ndarray, stages: int, alpha: float) -> tuple[list[Finding], np.ndarray]:
    """The significant findings that are not one another in disguise, or else the best. Also each stage's p-value."""
    findings: list[Finding] = []
    others: list[Finding] = []
    p_values = np.ones(stages)
    for new in ranked:
        if any(alike[new.module, old.module] and new.first <= old.last and old.first <= new.last for old in findings):
            continue
        p_values[new.stage] = min(p_values[new.stage], new.p_value)
        (findings if new.p_value <= alpha and len(findings) < MOST_FINDINGS else others).append(new)
    return findings or [min(others, key=lambda found: found.p_value)], p_values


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


def _beyond_controls(findings: list[Finding], study: Study, views: np.ndarray, options: Options) -> list[Finding]:
    """Also require that each module fluctuates more than it does in the controls, paying for each one tried."""
    design = study.design
    people = design.codes("control", "subject") if options.subject else np.arange(len(design.stage))
    checked = []
    for found in findings:
        during = (found.first <= design.stage) & (design.stage <= found.last)
        used = during if (during & ~design.case).any() else during | ~design.case
        _, first, units = np.unique(people[used], return_index=True, return_inverse=True)
        levels = exchangeable(views[:1, found.module], study.residuals.basis)[:, None, used]
        arms = design.case[used][first].astype(int)
        layout = Layout(arms, np.zeros(len(arms)), np.array([[1, 1]]), np.empty((len(arms), 0), np.float32))
        outcome = spread_test(
            _spread_by(levels, units), layout, prior=np.zeros(1), resamples=options.resamples, seed=options.seed
        )
        p_value = min(1.0, len(findings) * outcome.p_values.item())
        checked.append(replace(found, control_p_value=p_value))
    return sorted(checked, key=lambda found: max(found.p_value, options.alpha))
