"""The split lottery, as a study file asks for it."""

from dataclasses import astuple, dataclass
from typing import Annotated, Literal

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt

from radstudy.analyses.base import Analysis, ValidatedStudy
from radstudy.analyses.comparison.split_variability import tables
from radstudy.analyses.comparison.split_variability.draws import (
    Draws,
    draw,
    selection_of,
    with_selection,
)
from radstudy.analyses.comparison.split_variability.methods import compare_methods
from radstudy.analyses.comparison.split_variability.picture import add_picture, plane_of
from radstudy.analyses.comparison.split_variability.pooled import FirstRanked, pooled_ranking
from radstudy.analyses.core.performance import COLUMNS
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.settings import Several
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.selection.frequency import NamedSelector, SelectionFrequency
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.plans import Plan, holdout, scarcest_count, scarcity
from radstudy.statistics.validation.summary import mean_over_splits

Fraction = Annotated[float, Field(gt=0, lt=1)]
_WHOLE = "All patients"
_USUAL_SPLITS, _USUAL_FRACTION = 1000, 0.3
_FEWEST = 8  # of the rarer class, or events: enough to hold some out, tune and bootstrap


class SplitLottery(Analysis):
    """Many random hold-outs, each setting its cross-validated score against its test score."""

    name: Literal["split-lottery"] = "split-lottery"
    splits: Annotated[int, Field(ge=2)] | None = None
    """By default as many as `[validation]` has repeated hold-outs, or else 1,000."""
    test_fraction: Fraction | None = None
    """By default that of those hold-outs, or else 0.3."""
    feature_counts: Several[PositiveInt] = (1, 2, 3, 5, 10, 20, 50)
    """The sweep over k, in the model's own selection step or else in an added `top-k`."""
    sample_fractions: Several[Fraction] = (0.5,)
    """The lottery is repeated on a random share of the patients, for each of these."""
    method_repeats: NonNegativeInt = 100
    """Repeats and draws for comparing validation methods, at most `splits`. 0 leaves that out."""
    audit_selectors: Several[NamedSelector] = ()
    """If given, their ranking pooled over all splits is reported as `as_published`."""
    audit_splits: Annotated[int, Field(ge=2)] = 50
    """On this many splits, that ranking is also made inside each training set."""

    def run(self, study: ValidatedStudy, workers: Workers) -> None:
        design, results = study.design, study.results
        data, validation = design.data, design.validation
        if scarcest_count(data) < _FEWEST:
            study.results.went_without("the split lottery", scarcity(data))
            return
        repeated = validation.scheme == "holdout" and validation.repeats > 1
        splits = self.splits or (validation.repeats if repeated else _USUAL_SPLITS)
        fraction = self.test_fraction or (repeated and validation.test_fraction) or _USUAL_FRACTION
        lottery = _Lottery(study, workers, splits, fraction)
        plan = lottery.plan(data)

        conditions = {_WHOLE: lottery.of_whole_cohort(plan)}
        for share in self.sample_fractions:
            conditions |= lottery.of_sample(share)
        ranked: list[str] = []
        if self.audit_selectors and len(data.feature_positions):
            ranked, audited = self._audit(lottery, plan)
            conditions |= audited
        for condition, draws in conditions.items():
            results.add("lottery", tables.labelled(tables.summary(draws), "condition", condition))
            results.add("lottery_splits", tables.splits_table(condition, draws))
        results.add("lottery_tests", tables.condition_tests(conditions))
        if counts := sorted({k for k in self.feature_counts if k <= len(data.feature_positions)}):
            sweep = lottery.draw(design.model, plan, "Numbers of features", counts)
            results.add("lottery_sweep", tables.labelled(tables.summary(sweep), "features", counts))
        if repeats := min(self.method_repeats, splits):
            methods = compare_methods(design.model, data, repeats, design.seed, workers)
            results.add("validation_methods", methods)
        if (plane := plane_of(data, ranked)) is None:
            study.results.went_without(
                "the picture of three splits", "it needs two unlike features"
            )
        else:
            add_picture(results, design.model, plane, plan, design.seed, workers)
        _describe(lottery)

    def _audit(self, lottery: "_Lottery", plan: Plan) -> tuple[list[str], dict[str, Draws]]:
        """The pooled ranking, and the lottery with it and with its honest twin."""
        study = lottery.study
        design, results, kind = (
            study.design,
            study.results,
            study.design.data.kind,
        )
        selectors = tuple(one for one in self.audit_selectors if one.supports(kind))
        for selector in self.audit_selectors:
            if selector not in selectors:
                study.results.went_without(
                    f"the selector '{selector.name}'", f"the outcome is {kind.name}"
                )
        if not selectors:
            return [], {}
        counts = dict(selection_of(design.model))["k"]
        step = SelectionFrequency(selectors=selectors, k=counts)
        frequency = pooled_ranking(step, design.data, plan, design.seed, lottery.workers)
        results.add(
            "pooled_ranking", pd.DataFrame(frequency.items(), columns=["feature", "frequency"])
        )
        first = FirstRanked(name="pooled ranking", k=counts, ranked=tuple(frequency)[: max(counts)])
        pooled = lottery.draw(with_selection(design.model, first), plan, "Pooled ranking")
        once = with_selection(design.model, step).model_copy(update={"tuning_refits_steps": False})
        inside = lottery.draw(once, plan[: self.audit_splits], "Ranking inside each split")
        estimate = mean_over_splits(pooled.evaluation, pooled.test[:, 0]).within(0, 1)
        row = ("as_published", "holdout", "all", kind.headline.name, *astuple(estimate))
        results.add("performance", pd.DataFrame([row], columns=COLUMNS))
        results.notes.append(
            f"As published: features ranked over all {len(plan)} training sets score "
            f"{estimate.value:.3f}. That is optimistic, because those sets hold every test "
            "patient. This study's model selects its features inside each training set."
        )
        return list(frequency), {
            "Ranking pooled over splits": pooled,
            "Ranking inside splits": inside,
        }


@dataclass(frozen=True, eq=False)
class _Lottery:
    study: ValidatedStudy
    workers: Workers
    splits: int
    fraction: float

    def plan(self, data: Dataset) -> Plan:
        return holdout(data, self.fraction, self.splits, self.study.design.seed)

    def draw(
        self, model: ModelSettings, plan: Plan, label: str, counts: list[int] | None = None
    ) -> Draws:
        design = self.study.design
        return draw(model, design.data, plan, design.seed, self.workers, label, counts or ())

    def of_whole_cohort(self, plan: Plan) -> Draws:
        """If the study's own validation was this very lottery, it is not run again."""
        design, main = self.study.design, self.study.evaluations["main"]
        kind, validation = design.data.kind, design.validation
        promised = [fit.model.tuning_scores for fit in main.fits]
        same_splits = (validation.repeats, validation.test_fraction) == (self.splits, self.fraction)
        same_tuning = design.model.metric(kind, design.model.learner) is kind.headline
        if same_splits and same_tuning and promised[0] is not None:
            return Draws.of(main, [[scores.max()] for scores in promised if scores is not None])
        return self.draw(design.model, plan, "Split lottery")

    def of_sample(self, share: float) -> dict[str, Draws]:
        design, name = self.study.design, f"{share:.0%} of patients"
        if scarcest_count(design.data) * share < _FEWEST:
            self.study.results.went_without(f"the split lottery on {name}", "too few would be left")
            return {}
        (split,) = holdout(design.data, 1 - share, 1, derive_seed(design.seed, "sample"))
        sample = design.data.rows(split.train)
        return {
            name: draw(design.model, sample, self.plan(sample), design.seed, self.workers, name)
        }


def _describe(lottery: _Lottery) -> None:
    results = lottery.study.results
    title, whole = (
        lottery.study.design.data.kind.headline.title,
        results.tables["lottery"].iloc[0],
    )
    results.notes.append(
        f"One random split is a lottery: over {lottery.splits} of them, the test {title} ran from "
        f"{whole['lowest']:.2f} to {whole['highest']:.2f}, and lay on average {whole['gap']:.3f} "
        "from the cross-validated one."
    )
    results.methods.append(
        f"To show the luck of a single split, {lottery.splits} stratified hold-outs of "
        f"{lottery.fraction:.0%} of the patients were drawn. In each, the model was tuned on the "
        f"{title}, and its best cross-validated {title} was set against that of the test set."
    )
