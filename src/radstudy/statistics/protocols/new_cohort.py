"""Judges the scores of a locked model on a cohort that had no part in making it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from radstudy.cohort.settings import OutcomeSettings
from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Readout
from radstudy.statistics.models.prognosis import Prognosis
from radstudy.statistics.protocols import tables
from radstudy.statistics.protocols.characteristics import add_characteristics, facts
from radstudy.statistics.protocols.classification import add_classification
from radstudy.statistics.protocols.development import headline_in_words
from radstudy.statistics.protocols.findings import Findings
from radstudy.statistics.protocols.miscalibration import warn_if_miscalibrated
from radstudy.statistics.protocols.performance import add_performance, add_roc
from radstudy.statistics.protocols.standard import warn_if_small
from radstudy.statistics.protocols.subsets import add_subsets
from radstudy.statistics.protocols.survival_findings import add_survival_findings
from radstudy.statistics.protocols.threshold import Threshold, add_error_rates
from radstudy.statistics.validation.engine import Evaluation, SplitResult
from radstudy.statistics.validation.plans import Split, scarcest_count, scarcity
from radstudy.statistics.validation.settings import INTERVAL_METHODS

_SCHEME = "external"


def judge_on_new_cohort(
    findings: Findings,
    data: Dataset,
    ids: Sequence[str],
    scores: Floats,
    readouts: Sequence[Readout],
    subgroups: Mapping[str, Sequence[str]],
    outcome: OutcomeSettings,
) -> None:
    """Discrimination, calibration and the locked thresholds, overall and in each subset."""
    if not scarcest_count(data):
        raise RadstudyError(f"the model cannot be judged on this cohort: {scarcity(data)}")
    split = Split("new cohort", np.empty(0, np.intp), np.arange(len(data)), "by site")
    evaluation = Evaluation(data, [SplitResult(split, scores[:, None])])
    warn_if_small(findings, evaluation)
    add_performance(findings, {"main": evaluation}, _SCHEME)
    findings.add("scheme", pd.DataFrame({"description": ["A locked model, on a new cohort."]}))
    findings.add("predictions", tables.predictions("main", evaluation, ids))
    findings.add("cohort", tables.cohort(data))
    add_characteristics(findings, facts(data, subgroups))
    add_subsets(findings, evaluation, subgroups, _SCHEME)
    if data.outcome.kind == "binary":
        add_roc(findings, {"main": evaluation})
    for readout in readouts:
        if isinstance(readout, Prognosis):
            add_survival_findings(findings, {"main": evaluation}, [readout], _SCHEME, outcome.unit)
        elif isinstance(readout, Threshold):
            add_classification(findings, {"main": evaluation}, _SCHEME, [readout.threshold])
            add_error_rates(findings, evaluation, [readout.threshold], _SCHEME)
    warn_if_miscalibrated(findings, evaluation)
    findings.methods.append(
        "A locked model, with its preprocessing and thresholds, was applied unchanged to a new "
        f"cohort, which was checked by content against the training cases. {INTERVAL_METHODS}"
    )
    findings.methods.append(headline_in_words(data))
