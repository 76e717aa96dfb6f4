"""One person at a time: each subject's curve of single-sample scores, and their first alarm."""

import numpy as np
import pandas as pd

from foreshock.errors import InputError
from foreshock.io import find_column, matching_rows
from foreshock.methods.single_sample import alarm_threshold, single_sample_scores
from foreshock.stages.options import Options
from foreshock.stages.study import Study

FEWEST_PEOPLE, MOST_SAMPLES = 5, 1000


def reference_people(sheet: pd.DataFrame, options: Options) -> pd.Series:
    """Who gave each reference sample. Without subjects, every sample is a person."""
    if not options.reference:
        return pd.Series(index=sheet.index[:0], dtype=object)
    chosen = sheet[matching_rows(sheet, options.reference)]
    people = chosen.index.to_series() if options.subject is None else chosen[find_column(sheet, options.subject)]
    people = people.dropna().astype(str)
    if people.nunique() < FEWEST_PEOPLE or len(people) > MOST_SAMPLES:
        raise InputError(
            f"The reference has {len(people):,} samples from {people.nunique():,} subjects. It needs at least "
            f"{FEWEST_PEOPLE} subjects and at most {MOST_SAMPLES:,} samples. Change --reference."
        )
    return people


def follow_individuals(study: Study, people: pd.Series, alpha: float) -> tuple[pd.DataFrame, pd.DataFrame, float]:
    """Each sample's score, each subject's first alarm, and the threshold.

    A subject's own samples are never in their reference, so the reference samples' scores show what is usual.
    """
    design, reference = study.design, study.reference.to_numpy()
    if design.cells:
        raise InputError("Single-sample scores need one sample for each visit, not cells. Leave out --reference.")

    def score(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
        scores, owners = np.empty(len(owners)), np.where(np.isin(owners, people), owners, "")
        for owner in np.unique(owners):
            scores[owners == owner] = single_sample_scores(values[:, owners == owner], reference[:, people != owner])
        return scores

    staged = design.stage >= 0
    samples = design.samples[staged]
    visits = pd.DataFrame(
        {
            "subject": samples["subject"].astype(object).where(samples["subject"].notna(), samples.index.to_series()),
            "stage": pd.Index(design.labels)[samples["stage"]],
            "control": samples["control"],
            "reference": samples.index.isin(people.index),
        }
    )
    visits["score"] = score(study.values[: len(reference), staged], visits["subject"].to_numpy(str))
    looks = max(1, (~visits["reference"]).groupby(visits["subject"]).sum().max())
    threshold = alarm_threshold(score(reference, people.to_numpy(str)), people.nunique(), looks, alpha)
    visits["alarm"] = (visits["score"] > threshold) & ~visits["reference"]
    visits = visits.iloc[np.lexsort((samples["stage"], pd.factorize(visits["subject"])[0]))]

    subjects = visits.groupby("subject", sort=False).agg(
        control=("control", "all"), visits=("score", "size"), highest_score=("score", "max"), alarms=("alarm", "sum")
    )
    first = visits[visits["alarm"]].drop_duplicates("subject").set_index("subject")["stage"]
    subjects["first_alarm"] = first.astype("Int64") if first.dtype.kind == "i" else first
    return visits, subjects, threshold
