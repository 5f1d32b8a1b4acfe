"""A simple score against machine learning, after Molina-García et al. (2019)."""

from dataclasses import astuple, dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from pydantic import Field

from radstudy.analyses.base import Analysis, ValidatedStudy
from radstudy.analyses.comparison.two_cohorts import TwoCohorts, scores_of_everyone
from radstudy.analyses.core.performance import COLUMNS
from radstudy.analyses.survival.screening import component_table, scan_table
from radstudy.cohort.outcomes import Survival
from radstudy.runtime.arrays import Floats
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.settings import Several
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.learners.linear import Linear
from radstudy.statistics.models.learners.score_search import GroupingScore, cox_seed
from radstudy.statistics.models.refitting import learner_of, transformed
from radstudy.statistics.models.steps.threshold_screen import ThresholdScreen
from radstudy.statistics.outcomes.survival import Prognosis
from radstudy.statistics.selection.subset_search import SubsetSearch
from radstudy.statistics.stats.concordance import concordance
from radstudy.statistics.stats.thresholds import (
    SMALLEST_RISK_GROUP,
    best_group_threshold,
    group_c_index,
)
from radstudy.statistics.tuning.naming import NamedLearner
from radstudy.statistics.validation.plans import scarcest_count
from radstudy.statistics.validation.summary import HeldOut, concordance_count, summarise_shares

Kind: TypeAlias = Literal["linear", "machine learning"]

_FEWEST_EVENTS_TO_SEARCH = 10
_SUBSETS_SHOWN = 10


@dataclass(frozen=True, eq=False)
class _Rival:
    """A model fitted on the training cohort, with its score for every case."""

    name: str
    kind: Kind
    inputs: int
    scores: Floats
    threshold: float


class ScoreComparison(Analysis):
    """The study's model beside a Cox model and regressors, on the screened and on all columns."""

    outcomes = ("survival",)
    name: Literal["score-comparison"] = "score-comparison"
    learners: Several[NamedLearner] = Field(
        default=("time-net", "time-fourier-svm", "time-svm", "regression-tree"),
        validate_default=True,
    )
    """Each is fitted on the columns that pass 'threshold-screen', and on all that reach it."""
    search: SubsetSearch = Field(default_factory=SubsetSearch)
    """Chooses the inputs of one more net."""

    def methods(self) -> str:
        return " ".join(
            [
                *(learner.methods() for learner in self.learners),
                self.search.methods(),
                "Each model's threshold was chosen in the training cohort, and applied unchanged "
                "to the validation cohort.",
            ]
        )

    def run(self, study: ValidatedStudy, workers: Workers) -> None:
        results, cohorts = study.results, TwoCohorts.of(study)
        model, train = cohorts.model, cohorts.split.train
        steps = [step["name"] for step in model.settings["steps"]]
        if "threshold-screen" not in steps:
            results.went_without(f"the analysis '{self.name}'", "no step is 'threshold-screen'")
            return
        place, seed = steps.index("threshold-screen"), derive_seed(study.design.seed, self.name)
        screen = ThresholdScreen.model_validate(model.settings["steps"][place])
        wide = transformed(cohorts.data, model.transforms[:place])
        few, scores = transformed(wide, [model.transforms[place]]), model.score(cohorts.data.cases)
        results.add("threshold_scan", scan_table(screen, wide.rows(train), seed))
        if not screen.screen(wide.rows(train)).scan.passed.any():
            results.warnings.append(
                f"No predictor has a threshold with p < {screen.p:g}, so the model holds only the "
                "least weak one."
            )

        own_learner = learner_of(model)
        smallest = getattr(own_learner, "smallest_group", SMALLEST_RISK_GROUP)

        def rival(name: str, kind: Kind, data: Dataset, scores: Floats) -> _Rival:
            assert isinstance(data.outcome, Survival)
            threshold = best_group_threshold(data.outcome[train], scores[train], smallest)
            return _Rival(name, kind, len(data.columns), scores, threshold)

        searched = isinstance(model.predictor, GroupingScore)
        own = _Rival(
            "best linear score" if searched else own_learner.name,
            "linear" if isinstance(model.predictor, Linear) else "machine learning",
            len(model.predictor_columns(cohorts.data.columns)),
            scores,
            study.evaluations["main"].fits[0].readout(Prognosis).threshold,
        )
        cox = Linear(cox_seed(few.rows(train)), 0.0, "identity").score(few.values)
        chosen = self._searched_net(study, cohorts, wide, few, seed, workers)
        inputs = (few,) if few.columns == wide.columns else (few, wide)
        tasks = [(learner, data) for data in inputs for learner in self.learners]
        fitted = workers.map(partial(scores_of_everyone, cohorts.split, seed), tasks, "Comparing")
        others = [
            rival(learner.name, "machine learning", data, scores)
            for (learner, data), scores in zip(tasks, fitted, strict=True)
        ]
        table = _comparison(cohorts, [rival("Cox", "linear", few, cox), own, *chosen, *others])
        results.add("score_comparison", table)
        for shown in (own, *chosen):
            results.add(
                "comparison_curves", cohorts.curves(shown.name, shown.scores, shown.threshold)
            )
        results.methods.append(self.methods())
        _add_audit(study, table.iloc[1])

    def _searched_net(
        self,
        study: ValidatedStudy,
        cohorts: TwoCohorts,
        wide: Dataset,
        few: Dataset,
        seed: int,
        workers: Workers,
    ) -> list[_Rival]:
        """The net on its own choice of inputs, with the tables of that choice."""
        results, training = study.results, wide.rows(cohorts.split.train)
        if (events := scarcest_count(training)) < _FEWEST_EVENTS_TO_SEARCH:
            why = f"only {events} training patients have an event"
            results.went_without("the ranking, subset search and PCA of predictors", why)
            return []
        names = np.array([column.name for column in wide.columns])
        ranked, importance, counted = self.search.ranking.rank(training, seed, workers)
        if counted:
            table = {"predictor": names[ranked], "importance": importance, "forests": counted}
            results.add("attribute_ranking", pd.DataFrame(table))
        else:
            results.notes.append(
                f"None of the {self.search.ranking.splits} extra-trees forests beat the mean "
                f"survival time by {self.search.ranking.gate:.0%}, so the inputs of the searched "
                "net were ranked by their log-rank p."
            )
        subsets = self.search.search(training, ranked, seed, workers)
        rows = [(", ".join(names[list(s.columns)]), s.group_c_index, s.rmse) for s in subsets]
        columns = ["predictors", "group_c_index", "rmse"]
        results.add("attribute_subsets", pd.DataFrame(rows[:_SUBSETS_SHOWN], columns=columns))
        in_score = np.flatnonzero([column in few.columns for column in wide.columns])
        checked = training.select(np.union1d(ranked, in_score))
        results.add("survival_component", component_table(checked, few.columns))
        best = subsets[0]
        scores = scores_of_everyone(
            cohorts.split, seed, (self.search.net, wide.select(best.columns))
        )
        name = "time-net, searched inputs"
        return [_Rival(name, "machine learning", len(best.columns), scores, best.threshold)]


def _comparison(cohorts: TwoCohorts, rivals: list[_Rival]) -> pd.DataFrame:
    """Each model's group index in both cohorts, and its Harrell's C in the validation cohort."""
    outcome, train = cohorts.data.outcome, cohorts.rows["training"]
    assert isinstance(outcome, Survival)
    thresholds = np.array([rival.threshold for rival in rivals])
    validation = cohorts.evaluation("validation", np.column_stack([r.scores for r in rivals]))
    estimates = summarise_shares(
        validation, partial(_indices, thresholds), concordance_count(validation)
    )
    rows = [
        (
            *(rival.name, rival.kind, rival.inputs),
            group_c_index(outcome[train], rival.scores[train] > rival.threshold),
            *astuple(grouped),
            harrell.value,
        )
        for rival, grouped, harrell in zip(rivals, estimates[::2], estimates[1::2], strict=True)
    ]
    columns = ["method", "kind", "inputs", "training", "validation", "low", "high", "c_index"]
    return pd.DataFrame(rows, columns=columns)


def _indices(thresholds: Floats, test: HeldOut) -> Floats:
    assert isinstance(test.outcome, Survival)
    grouped = [group_c_index(test.outcome, high) for high in (test.scores > thresholds).T]
    return np.column_stack([grouped, concordance(test.outcome, test.scores, test.site)])


def _add_audit(study: ValidatedStudy, own: pd.Series) -> None:
    rows = [
        ("all", own["validation"], own["low"], own["high"]),
        ("training", own["training"], np.nan, np.nan),
    ]
    table = pd.DataFrame(rows, columns=["subset", "estimate", "low", "high"]).assign(
        model="as_published", scheme=study.design.validation.scheme, metric="group_c_index"
    )
    study.results.add("performance", table[COLUMNS])
    study.results.notes.append(
        'As published: the paper\'s "c-index", or group index, counts only pairs of '
        "uncensored patients from different risk groups. Those are the easy pairs, so it tends "
        "to run above Harrell's C, and it is undefined if the validation patients "
        "fall into one group. In the training cohort it is also the best of a search, which "
        "finds high values in pure noise."
    )
