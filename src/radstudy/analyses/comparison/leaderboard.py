"""Every combination of feature set, reducer and learner, on the study's own splits."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from radstudy.analyses.base import Analysis, Design, ValidatedStudy
from radstudy.analyses.core.development import record_leaderboard
from radstudy.analyses.core.performance import COLUMNS
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.models.importance import out_of_100, own_importance
from radstudy.statistics.models.pipeline import Entry, Grid, Pipeline
from radstudy.statistics.outcomes.base import Kind
from radstudy.statistics.stats.differences import benjamini_hochberg, standard_error, two_sided_p
from radstudy.statistics.tuning.search import Candidates
from radstudy.statistics.validation.engine import Evaluation, SplitResult, evaluate
from radstudy.statistics.validation.plans import Split
from radstudy.statistics.validation.summary import (
    has_fixed_test_sets,
    per_split,
    summarise_concordance,
    summarise_differences,
)

_SHOWN, _WITH_IMPORTANCE, _LEAST_IMPORTANCE = 10, 8, 40


class Leaderboard(Analysis):
    """Each entry is tuned inside every training set, where `main` also chooses among them."""

    name: Literal["leaderboard"] = "leaderboard"
    audit: bool = False
    """Report the best entry's own score as `as_published`, as a paper that picks it would."""

    @classmethod
    def is_automatic(cls, design: Design) -> bool:
        return len(design.model.pipelines(design.data.columns)) > 1

    def run(self, study: ValidatedStudy, workers: Workers) -> None:
        design, results = study.design, study.results
        if not self.is_automatic(design):
            study.results.went_without(
                "the leaderboard", "the model has only one combination to rank"
            )
            return
        board = _Board.of(study, workers)
        table = board.ranked()
        results.add("leaderboard", table)
        results.add("leaderboard_top", _top(table))
        by_split = per_split(board.evaluation, board.kind.headline, True)
        for place in table.index:
            splits = {"split": [split.name for split in study.plan], "value": by_split[:, place]}
            results.add("leaderboard_splits", pd.DataFrame(board.entries[place]._asdict() | splits))
        if table["feature_set"].nunique() > 1:
            results.add("feature_sets", board.feature_sets(table))
            results.add("feature_set_tests", board.feature_set_tests(table))
        results.add("leaderboard_importance", board.importance(study, table.index))
        results.methods.append(
            f"All {len(table)} combinations were also scored on the same splits, and compared by "
            "paired tests that allow for overlapping training sets, with Benjamini-Hochberg "
            "correction."
        )
        record_leaderboard(study)
        best, metric = table.iloc[0], board.kind.headline
        remark = (
            f"the best of the {len(table)} combinations on the test splits ({entry_title(best)}) "
            f"scores {best['estimate']:.3f}. That is optimistic, because the same splits chose it. "
            "This study's model makes the choice inside each training set."
        )
        results.notes.append(
            f"As published: {remark}" if self.audit else f"On the leaderboard, {remark}"
        )
        if self.audit:
            row = (
                "as_published",
                design.validation.scheme,
                "all",
                metric.name,
                *best[COLUMNS[-3:]],
            )
            results.add("performance", pd.DataFrame([row], columns=COLUMNS))


def entry_title(row: pd.Series) -> str:
    return ", ".join(row[key] for key in reversed(Entry._fields) if row[key] != "all features")


def _top(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=["tuning_score", "p"]).head(_SHOWN)


@dataclass(frozen=True, eq=False)
class _Board:
    candidates: Candidates
    entries: list[Entry]
    members: list[Ints]  # each entry's candidates
    tuning: Floats  # (split, candidate)
    evaluation: Evaluation  # a column of scores for each entry

    @property
    def kind(self) -> Kind:
        return self.evaluation.data.kind

    @classmethod
    def of(cls, study: ValidatedStudy, workers: Workers) -> "_Board":
        """The main model's tuning has scored every candidate, so each entry needs only one fit."""
        data, seed = study.design.data, study.design.seed
        candidates = study.design.model.recipe(data.kind).candidates(data.columns)
        groups = candidates.grouped(lambda pipeline: pipeline.entry)
        members = list(groups.values())
        tuning = np.array([fit.model.tuning_scores for fit in study.evaluations["main"].fits])
        work = [
            (split, _tuned(candidates, members, scores, data.kind))
            for split, scores in zip(study.plan, tuning, strict=True)
        ]
        scores = workers.map(partial(_score_entries, candidates, data, seed), work, "Leaderboard")
        results = [SplitResult(*pair) for pair in zip(study.plan, scores, strict=True)]
        return cls(candidates, list(groups), members, tuning, Evaluation(data, results))

    def ranked(self) -> pd.DataFrame:
        """Best first. The index is each entry's place in `entries`."""
        metric = self.kind.headline
        table = pd.DataFrame(self.entries)
        estimates = summarise_concordance(self.evaluation, True)
        table[["estimate", "low", "high"]] = [astuple(estimate) for estimate in estimates]
        table["sd"] = pd.DataFrame(per_split(self.evaluation, metric, True)).std()
        for other in self.kind.other_metrics:
            table[other.name] = pd.DataFrame(per_split(self.evaluation, other)).mean()
        table["tuning_score"] = [
            np.mean([row[self.candidates.best(row, self.kind, own)] for row in self.tuning])
            for own in self.members
        ]
        winners = self._winners(range(len(self.entries)))
        table["chosen"] = np.bincount(winners, minlength=len(table)) / len(winners)
        table = table.sort_values("estimate", ascending=False, kind="stable")
        table["p"] = [np.nan, *(p for *_, p in self._against_first(table.index))]
        table["adjusted_p"] = benjamini_hochberg(table["p"].to_numpy())
        return table

    def feature_sets(self, ranked: pd.DataFrame) -> pd.DataFrame:
        """Each set's score when its winner is chosen inside the splits, and its best entry's."""
        rows = []
        for name, own in ranked.groupby("feature_set", sort=False):
            chosen = self._columns([[winner] for winner in self._winners(own.index)])
            (honest,) = summarise_concordance(chosen, True)
            best = own.iloc[0]
            rows.append(
                (name, *astuple(honest), best["learner"], best["reducer"], best["estimate"])
            )
        columns = ["feature_set", "estimate", "low", "high", "learner", "reducer", "best_estimate"]
        return pd.DataFrame(rows, columns=columns)

    def feature_set_tests(self, ranked: pd.DataFrame) -> pd.DataFrame:
        """The best entry of each set against that of each other."""
        best = ranked.drop_duplicates("feature_set")["feature_set"]
        rows = [
            (best[first], best[second], *self._against_first([first, second])[0])
            for first, second in combinations(best.index, 2)
        ]
        table = pd.DataFrame(rows, columns=["first", "second", "difference", "low", "high", "p"])
        return table.assign(adjusted_p=benjamini_hochberg(table["p"].to_numpy()))

    def importance(self, study: ValidatedStudy, ranking: Sequence[int]) -> pd.DataFrame:
        """Of the leading entries that have their own measure, fitted as the locked model is."""
        assert study.model.tuning_scores is not None
        training, seed = study.training, derive_seed(study.design.seed, "final")
        tuned = _tuned(self.candidates, self.members, study.model.tuning_scores, self.kind)
        columns: dict[str, dict[str, float]] = {}
        leading = ranking[: 2 * _WITH_IMPORTANCE]
        fitted = _Entries(self.candidates, [tuned[place] for place in leading]).fit(training, seed)
        for place, model in zip(leading, fitted.models, strict=True):
            if (weights := own_importance(model, training)) is not None:
                columns[entry_title(pd.Series(self.entries[place]._asdict()))] = out_of_100(weights)
            if len(columns) == _WITH_IMPORTANCE:
                break
        wide = pd.DataFrame(columns).fillna(0.0)
        wide = wide[wide.max(axis=1) > _LEAST_IMPORTANCE]
        wide = wide.loc[wide.mean(axis=1).sort_values(ascending=False, kind="stable").index]
        long = wide.rename_axis("feature").reset_index()
        return long.melt("feature", var_name="entry", value_name="importance")

    def _winners(self, among: Sequence[int]) -> list[int]:
        """In each split, the entry that tuning prefers."""
        positions = np.concatenate([self.members[place] for place in among])
        best = (self.candidates.best(scores, self.kind, positions) for scores in self.tuning)
        return [self.entries.index(self.candidates.pipelines[place].entry) for place in best]

    def _columns(self, by_split: Sequence[Sequence[int]]) -> Evaluation:
        results = zip(self.evaluation.results, by_split, strict=True)
        chosen = [replace(result, outputs=result.outputs[:, list(own)]) for result, own in results]
        return Evaluation(self.evaluation.data, chosen)

    def _against_first(self, places: Sequence[int]) -> list[tuple[float, ...]]:
        """The first entry's lead over each other, with its interval and p-value."""
        splits = len(self.evaluation.results)
        freedom = np.inf if has_fixed_test_sets(self.evaluation) else splits - 1
        leads = summarise_differences(self._columns([places] * splits), True)
        return [
            (*astuple(lead), two_sided_p(lead.value, standard_error(lead, freedom), freedom))
            for lead in leads
        ]


def _tuned(
    candidates: Candidates, members: Sequence[Ints], scores: Floats, outcome: Kind
) -> list[Pipeline]:
    return [candidates.pipelines[candidates.best(scores, outcome, own)] for own in members]


@dataclass(frozen=True, eq=False)
class _Entries:
    """A recipe, and then its fit: tuned pipelines that score just as they would if locked."""

    candidates: Candidates
    pipelines: Sequence[Pipeline]
    models: Sequence[Model] = ()

    def fit(self, data: Dataset, seed: int) -> "_Entries":
        fitted = Grid(self.pipelines).fit(data, seed)
        models = [fitted.model(place) for place in range(len(self.pipelines))]
        return replace(self, models=self.candidates.calibrated(models, data, seed))

    def score(self, cases: Cases) -> Floats:
        return np.column_stack([model.score(cases) for model in self.models])


def _score_entries(
    candidates: Candidates, data: Dataset, seed: int, work: tuple[Split, Sequence[Pipeline]]
) -> Floats:
    split, pipelines = work
    return evaluate(_Entries(candidates, pipelines), data, (split,), seed).results[0].outputs
