"""Does a model travel between centres? The five parts of Table 2 in DeVries et al. (2023)."""

from dataclasses import astuple, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt

from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.errors import RadstudyError, listing
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.models.sites import site_names
from radstudy.statistics.models.steps.combat import FEWEST_TO_ADAPT, Combat, adaptable_sites
from radstudy.statistics.models.steps.encode import Encode
from radstudy.statistics.protocols.experiments import Experiment, Laboratory, TrainingView
from radstudy.statistics.protocols.harmonisation import add_site_picture, combat_of
from radstudy.statistics.protocols.performance import COLUMNS
from radstudy.statistics.protocols.protocol import Analysis, Protocol
from radstudy.statistics.stats.intervals import Estimate, normal_interval
from radstudy.statistics.stats.metrics import HEADLINE
from radstudy.statistics.tuning.consolidation import (
    FEWEST_ALONE,
    Consolidate,
    consolidated,
    mean_importance,
    sites_that_stand_alone,
)
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.plans import Split, can_train, scarcest_count
from radstudy.statistics.validation.settings import ValidationSettings
from radstudy.statistics.validation.summary import per_split, summarise_632

_MODEL, _METHODOLOGY, _POOLED = "A: model", "B: methodology", "C: pooled"
_HARMONISED, _CONSOLIDATED = "D: harmonised", "E: consolidated"
_AS_PUBLISHED = ", as published"
_EVERY_SITE, _EACH_SITE = "all sites", "each site in turn"


class MultiCentre(Protocol):
    """Validates across sites, within each site and over the pool; then with ComBat, and with the
    features that matter at every site."""

    name: Literal["multi-centre"] = "multi-centre"
    draws: PositiveInt = 250
    """Bootstrap draws within a site, if the study's own scheme holds out whole sites."""
    combat: Combat = Combat(prior="non-parametric")
    """The harmonisation, unless model.steps has its own."""
    consolidate: NonNegativeInt = 10
    """The sweep keeps from 1 to this many features."""
    audit: bool = False
    """Whether to give the paper's optimistic figures too, as `as_published`."""

    def run(self, analysis: Analysis, workers: Workers) -> None:
        _Comparison(self, analysis, workers).run()


class _Comparison:
    def __init__(self, settings: MultiCentre, analysis: Analysis, workers: Workers) -> None:
        design = analysis.design
        self.settings, self.analysis, self.findings = settings, analysis, analysis.findings
        self.lab, self.seed = Laboratory(design, analysis.findings, workers), design.seed
        self.data = data = design.data
        self.combat = combat_of(design) or settings.combat
        steps = tuple(s for s in design.model.steps if not isinstance(s, Combat | Consolidate))
        self.recipe = design.model.model_copy(update={"steps": steps}).recipe(data.outcome.kind)
        self.is_main_recipe = steps == design.model.steps
        self.resampling = design.validation
        if design.validation.by_site:
            self.resampling = ValidationSettings(scheme="bootstrap", repeats=settings.draws)
        sets = {"clinical": np.flatnonzero(data.clinical), "radiomic": data.feature_positions}
        self.sets = {name: columns for name, columns in sets.items() if len(columns)}
        if len(self.sets) > 1:
            self.sets["all"] = np.arange(len(data.columns))
        self._importances: dict[bytes, Floats] = {}  # by the rows that they were measured on

    def run(self) -> None:
        data, findings = self.data, self.findings
        if self.settings.audit and self.analysis.design.validation.scheme == "bootstrap":
            self._audit_bootstrap()
        findings.methods.append(self._methods())
        if len(site_names(data)) < 2:
            findings.went_without("validation across sites", "the study has only one site")
            self._within("the cohort", np.arange(len(data)))
            return
        splits = self._site_splits()
        for features, columns in self.sets.items() if splits else ():
            experiment = self.lab.run(self.recipe, data.select(columns), splits, "Across sites")
            self._report_across(experiment, _MODEL, features)
        alone = sites_that_stand_alone(data)
        if small := [site for site in site_names(data) if site not in alone]:
            findings.went_without(
                f"a model of its own for {listing(small)}",
                f"that needs {FEWEST_ALONE} patients in each class, or with an event",
            )
        importance = {site: self._within(site, np.flatnonzero(data.site == site)) for site in alone}
        self._pooled(alone)
        if "radiomic" in self.sets and splits:
            self._harmonised(splits, {s: own for s, own in importance.items() if own is not None})

    def _site_splits(self) -> tuple[Split, ...]:
        """Both directions of the study's external test, or else each site in turn."""
        validation = self.analysis.design.validation
        if validation.scheme == "external":
            validation = validation.model_copy(update={"both_directions": True})
        else:
            validation = ValidationSettings(scheme="leave-one-site-out")
        notes = validation.notes(self.data)
        self.findings.notes += [note for note in notes if note not in self.findings.notes]
        return tuple(s for s in validation.site_splits(self.data) if can_train(self.data, s))

    def _report_across(
        self, experiment: Experiment, part: str, features: str, intervals: bool = True
    ) -> Estimate:
        """A line for each test site that can be scored, and one for their mean."""
        site, results = self.data.site, experiment.evaluation.results
        assert site is not None
        labels = {"part": part, "train": "the rest", "test": _EACH_SITE, "features": features}
        for place, result in enumerate(results):
            train, test = result.split.train, result.split.test
            if scarcest_count(self.data, test) >= FEWEST_ALONE or len(results) == 1:
                trained, tested = np.unique(site[train]), np.unique(site[test])
                own = {"test": listing(tested, most=len(tested))}
                own |= {"train": listing(trained)} if len(trained) <= 2 else {}
                estimate = self.lab.report(experiment.only(place), labels | own, None, intervals)
        return self.lab.report(experiment, labels, None, False) if results[1:] else estimate

    def _within(self, name: str, rows: Ints) -> Floats | None:
        """Part B for one site. Returns the importance of the features there."""
        try:
            plan = self.resampling.plan(self.data.rows(rows), self.seed)
        except RadstudyError as error:
            self.findings.went_without(f"a model of its own for {name}", str(error).rstrip("."))
            return None
        importance = None
        for features, columns in self.sets.items():
            own, radiomic = self.data.rows(rows).select(columns), features == "radiomic"
            if len(rows) == len(self.data) and not radiomic:
                experiment = self._on_whole_cohort(columns)
            else:
                experiment = self.lab.run(self.recipe, own, plan, f"Within {name}", radiomic)
            labels = {"part": _METHODOLOGY, "train": name, "test": name, "features": features}
            self.lab.report(experiment, labels)
            if radiomic:
                self._importances[rows.tobytes()] = importance = _importance_of(experiment)
                table = {"site": name, "feature": [column.name for column in own.columns]}
                frame = pd.DataFrame(table | {"importance": importance})
                self.findings.add("site_importance", frame)
        return importance

    def _pooled(self, sites: list[str]) -> None:
        for features, columns in self.sets.items():
            experiment = self._on_whole_cohort(columns)
            for site in (None, *sites):
                labels = {"part": _POOLED, "train": _EVERY_SITE, "test": site or _EVERY_SITE}
                among = None if site is None else self.data.site == site
                self.lab.report(experiment, labels | {"features": features}, among)

    def _on_whole_cohort(self, columns: Ints) -> Experiment:
        """The study's own validation, where that is the same thing, or else a new one."""
        data, analysis = self.data, self.analysis
        same_plan = self.resampling is analysis.design.validation
        if not (same_plan and self.is_main_recipe and len(columns) == len(data.columns)):
            plan = self.resampling.plan(data, self.seed)
            return self.lab.run(self.recipe, data.select(columns), plan, "Pooled sites")
        results = analysis.evaluations["main"].results
        fits = [(result.kept.model, result.split.train) for result in results]
        views = self.lab.workers.map(partial(_view, data, self.seed), fits, "Thresholds")
        results = [replace(r, kept=view) for r, view in zip(results, views, strict=True)]
        apparent = (
            analysis.model.score(data.cases) if self.resampling.scheme == "bootstrap" else None
        )
        return Experiment(Evaluation(data, results), self.lab.horizon, apparent)

    def _harmonised(self, splits: tuple[Split, ...], importance: dict[str, Floats]) -> None:
        """Parts D and E."""
        data, findings = self.data, self.findings
        if combat_of(self.analysis.design) is None:
            add_site_picture(findings, data, self.combat)
        encoded = Encode().fit(data, 0).on_dataset(data)
        versions = {split: self._adapted_for(encoded, split) for split in splits}
        adaptable = adaptable_sites(data.site, data.patient)
        if small := [site for site in site_names(data) if site not in adaptable]:
            findings.went_without(
                f"harmonising {listing(small)} as a test site",
                f"adapting needs {FEWEST_TO_ADAPT} patients, so its features stayed as they were",
            )
        self._report_across(self._across(versions), _HARMONISED, "radiomic")
        if not self.settings.consolidate:
            return
        if len(importance) < 2 or not all(own.any() for own in importance.values()):
            why = "it needs two sites whose own models rank the features"
            findings.went_without("consolidation", why)
            return
        ranking = consolidated([*importance.values()])
        self._add_ranking(ranking[: self.settings.consolidate], importance)
        rankings = {split: self._training_ranking(split, [*importance]) for split in splits}
        if honest := {split: one for split, one in rankings.items() if one is not None}:
            self._sweep(versions, honest, _CONSOLIDATED)
        else:
            findings.notes.append(
                "Consolidation cannot be validated with these sites: it needs two training sites "
                "to agree on the features, and a third to test on."
            )
        if self.settings.audit:
            together = self.combat.fit(encoded, 0).on_dataset(encoded)
            versions = dict.fromkeys(splits, together.select(together.feature_positions))
            self._report_across(self._across(versions), _HARMONISED + _AS_PUBLISHED, "radiomic")
            part = _CONSOLIDATED + _AS_PUBLISHED
            self._audit_consolidation(self._sweep(versions, dict.fromkeys(splits, ranking), part))

    def _adapted_for(self, encoded: Dataset, split: Split) -> Dataset:
        """The features, harmonised on the training rows and then adapted to the test sites."""
        test = encoded.rows(split.test)
        fitted = self.combat.fit(encoded.rows(split.train), 0)
        fitted = fitted.with_sites(test.cases, adaptable_sites(test.site, test.patient))
        return fitted.on_dataset(encoded).select(encoded.feature_positions)

    def _across(self, versions: dict[Split, Dataset]) -> Experiment:
        """Each split on its own version of the features."""
        runs = [self.lab.run(self.recipe, own, (s,), "Across sites") for s, own in versions.items()]
        results = [run.evaluation.results[0] for run in runs]
        return Experiment(Evaluation(self.data, results), self.lab.horizon)

    def _training_ranking(self, split: Split, sites: list[str]) -> Ints | None:
        """From the training rows alone, so a site that lost a patient to the test is run again."""
        assert self.data.site is not None
        by_site = []
        for site in sites:
            rows = split.train[self.data.site[split.train] == site]
            if scarcest_count(self.data, rows) < max(FEWEST_ALONE, self.resampling.folds):
                continue
            if rows.tobytes() not in self._importances:
                own = self.data.rows(rows).select(self.sets["radiomic"])
                plan = self.resampling.plan(own, derive_seed(self.seed, split.name))
                experiment = self.lab.run(self.recipe, own, plan, f"Within {site}", True)
                self._importances[rows.tobytes()] = _importance_of(experiment)
            by_site.append(self._importances[rows.tobytes()])
        return consolidated(by_site) if len(by_site) > 1 else None

    def _sweep(
        self, versions: dict[Split, Dataset], rankings: dict[Split, Ints], part: str
    ) -> list[Estimate]:
        estimates = []
        for count in range(1, min(self.settings.consolidate, len(self.sets["radiomic"])) + 1):
            top = {split: versions[split].select(one[:count]) for split, one in rankings.items()}
            estimates.append(self._report_across(self._across(top), part, f"top {count}", False))
        lines = self.findings.tables["multi_centre"].query("part == @part")
        counts = lines["features"].str.removeprefix("top ").astype(int)
        self.findings.add("consolidation_sweep", lines.assign(features=counts))
        return estimates

    def _add_ranking(self, top: Ints, importance: dict[str, Floats]) -> None:
        columns = self.sets["radiomic"][top]
        table = {
            "rank": np.arange(len(top)) + 1,
            "feature": [self.data.columns[place].name for place in columns],
            "lowest_importance": np.min([*importance.values()], axis=0)[top],
        }
        by_site = {f"at {site}": own[top] for site, own in importance.items()}
        self.findings.add("consolidated", pd.DataFrame(table | by_site))

    def _audit_bootstrap(self) -> None:
        main, metric = self.analysis.evaluations["main"], HEADLINE[self.data.outcome.kind]
        value = summarise_632(main, self.analysis.model.score(self.data.cases)).value
        draws = per_split(main, metric)[:, 0]
        self._add_audit("bootstrap", normal_interval(value, np.nanvar(draws) / len(draws)))
        self.findings.notes.append(
            "As published: the paper's headline is the 0.632+ estimate over all pairs, which gives "
            "credit for telling sites apart and never counts a draw as below chance. Its interval "
            "is the standard error of the draws, which shrinks with computing time and not with "
            "patients."
        )

    def _audit_consolidation(self, sweep: list[Estimate]) -> None:
        best = int(np.nan_to_num([estimate.value for estimate in sweep]).argmax())
        self._add_audit("leave-one-site-out", sweep[best])
        self.findings.notes.append(
            f"As published: consolidation across sites reaches {sweep[best].value:.2f} with the "
            f"top {best + 1} features, but both the features and their number were chosen with "
            "the test sites' own outcomes."
        )

    def _add_audit(self, scheme: str, estimate: Estimate) -> None:
        """The first stands beside the headline."""
        first = "as_published" not in set(self.findings.tables["performance"]["model"])
        metric = HEADLINE[self.data.outcome.kind]
        row = ("as_published", scheme, "all" if first else "consolidated", metric.name)
        bounded = astuple(estimate.within(*metric.bounds))
        self.findings.add("performance", pd.DataFrame([row + bounded], columns=COLUMNS))

    def _methods(self) -> str:
        positive = ""
        if not np.isnan(horizon := self.lab.horizon):
            positive = (
                f" For these rates, an event by {horizon:g} {self.analysis.design.outcome.unit} "
                "counted as positive, and cases censored earlier were left out."
            )
        return (
            f"Models on {', '.join(self.sets)} predictors were tested across sites, and within "
            f"each site and their pool by {self.resampling.describe()}. Error rates were taken at "
            "the point nearest the top left of each training set's out-of-bag or cross-validated "
            f"ROC curve.{positive}"
        )


def _view(data: Dataset, seed: int, fit: tuple[Model, Ints]) -> TrainingView:
    return TrainingView.of(seed, False, fit[0], data.rows(fit[1]))


def _importance_of(experiment: Experiment) -> Floats:
    return mean_importance([result.kept.importance for result in experiment.evaluation.results])
