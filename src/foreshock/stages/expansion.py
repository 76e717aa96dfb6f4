"""Liu et al. 2015's moment expansion of a staged study."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreshock.methods.moments import moment_names, moment_terms, most_variables
from foreshock.methods.residuals import TINY, normalise, project_out
from foreshock.stages.study import Study

MOST_MOMENTS = 2000


def expanded(study: Study, order: int, notes: list[str]) -> Study:
    """Add, for the most variable genes, the products whose averages are their central moments up to `order`."""
    spread = np.square(study.residuals.plain).sum(axis=1)
    top = np.sort(np.argsort(-spread, kind="stable")[: most_variables(MOST_MOMENTS, order)])
    basis = study.residuals.basis
    terms = moment_terms(len(top), order)[len(top) :]
    # A product of raw values inherits each gene's chance spread at each stage, which shuffling cannot reproduce.
    # So the test sees products of ranks within stages: correlations, where the genes themselves give the spread.
    by_group = pd.DataFrame(study.residuals.even[top].T).groupby(study.design.groups)
    ranks = by_group.rank() - (by_group.transform("count") + 1) / 2
    ranks = (ranks / (ranks.groupby(study.design.groups).transform("std", ddof=0) + TINY)).to_numpy(np.float32).T
    products, ranked = (
        np.array([factors[list(term)].prod(axis=0) for term in terms]) for factors in (study.standardised[top], ranks)
    )
    names = pd.Index(moment_names(study.genes[top].tolist(), order)[len(top) :], name="gene")
    notes.append(f"{len(names):,} moments of the {len(top)} most variable genes were searched along with the genes.")

    old, centred = study.residuals, project_out(products, basis)
    everywhere = np.ones(products.shape, bool)
    grown = replace(
        old,
        even=np.vstack([old.even, normalise(project_out(ranked, basis))]),
        plain=np.vstack([old.plain, centred]),
        observed=None if old.observed is None else np.vstack([old.observed, everywhere]),
        unevenness=np.vstack([old.unevenness, np.tile(old.unevenness.mean(axis=0), (len(names), 1))]),
    )
    genes, values = study.genes.append(names), np.vstack([study.values, products])
    parts = slice(len(study.genes)), slice(len(study.genes), None)
    return replace(study, genes=genes, values=values, residuals=grown, parts=parts)
