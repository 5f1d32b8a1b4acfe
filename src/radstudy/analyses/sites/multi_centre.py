"""Does a model travel between centres? The five parts of Table 2 in DeVries et al. (2023)."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt

from radstudy.analyses.base import Analysis, ValidatedStudy
from radstudy.analyses.sites.experiments import Experiment, TrainingView
from radstudy.analyses.sites.harmonisation import add_site_picture, combat_of
from radstudy.analyses.sites.laboratory import Laboratory
from radstudy.analyses.sites.transfer import Transfer
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.errors import listing
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.models.sites import site_names
from radstudy.statistics.models.steps.combat import Combat
from radstudy.statistics.selection.consolidation import (
    TO_STAND_ALONE,
    Consolidate,
    sites_that_stand_alone,
)
from radstudy.statistics.stats.intervals import normal_interval
from radstudy.statistics.stats.metrics import HEADLINE
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.plans import Plan, can_train
from radstudy.statistics.validation.settings import ValidationSettings
from radstudy.statistics.validation.summary import per_split, summarise_632, tested_rows

_MODEL, _METHODOLOGY, _POOLED = "A: model", "B: methodology", "C: pooled"
_EVERY_SITE = "all sites"


class MultiCentre(Analysis):
    """Validates across sites, within each, and pooled; then with ComBat and consolidation."""

    name: Literal["multi-centre"] = "multi-centre"
    draws: PositiveInt = 250
    """Bootstrap draws within a site, if the study's own scheme holds out whole sites."""
    combat: Combat = Combat(prior="non-parametric")
    """The harmonisation, unless model.steps has its own."""
    consolidate: NonNegativeInt = 10
    """The sweep keeps from 1 to this many features."""
    audit: bool = False
    """Whether to give the paper's optimistic figures too, as `as_published`."""

    def run(self, study: ValidatedStudy, workers: Workers) -> None:
        design, results = study.design, study.results
        data, resampling = design.data, design.validation
        if resampling.by_site:
            resampling = ValidationSettings(scheme="bootstrap", repeats=self.draws)
        steps = tuple(s for s in design.model.steps if not isinstance(s, Combat | Consolidate))
        recipe = design.model.model_copy(update={"steps": steps}).recipe(data.outcome.kind)
        lab, sets = Laboratory(design, results, workers, recipe, resampling), _column_sets(data)
        is_main = resampling is design.validation and steps == design.model.steps
        results.methods.append(_methods(lab, sets))
        if self.audit and design.validation.scheme == "bootstrap":
            _audit_bootstrap(lab, study)
        if len(site_names(data)) < 2:
            results.went_without("validation across sites", "the study has only one site")
            _within_sites(lab, sets, {"the cohort": np.arange(len(data))})
            return

        splits = _site_splits(lab)
        assert data.site is not None
        for split in splits:
            results.facts.held_out_sites |= set(data.site[split.test].tolist())
        results.facts.tested_internally = True  # by `_pooled`, whatever the study's own scheme
        for features, columns in sets.items() if splits else ():
            experiment = lab.run(data.select(columns), splits, "Across sites")
            lab.report_across(experiment, _MODEL, features)
        sites = {site: np.flatnonzero(data.site == site) for site in site_names(data)}
        importance = _within_sites(lab, sets, sites)
        _pooled(lab, sets, study if is_main else None)
        if "radiomic" not in sets or not splits:
            return
        own_combat = combat_of(design)
        if own_combat is None and (why := self.combat.lacks(data)):
            results.went_without("harmonisation and consolidation", why.rstrip("."))
            return
        if own_combat is None:
            add_site_picture(results, data, self.combat)
        Transfer(lab, splits, own_combat or self.combat, self.consolidate, self.audit).run(
            importance
        )


def _column_sets(data: Dataset) -> dict[str, Ints]:
    sets = {"clinical": np.flatnonzero(data.clinical), "radiomic": data.feature_positions}
    if all(map(len, sets.values())):
        sets["all"] = np.arange(len(data.columns))
    return {name: columns for name, columns in sets.items() if len(columns)}


def _site_splits(lab: Laboratory) -> Plan:
    """Both directions of the study's external test, or else each site in turn."""
    data, validation = lab.design.data, ValidationSettings(scheme="leave-one-site-out")
    if lab.design.validation.scheme == "external":
        validation = lab.design.validation.model_copy(update={"both_directions": True})
    lab.results.notes += [one for one in validation.notes(data) if one not in lab.results.notes]
    return tuple(split for split in validation.site_splits(data) if can_train(data, split))


def _within_sites(
    lab: Laboratory, sets: Mapping[str, Ints], sites: Mapping[str, Ints]
) -> dict[str, Floats]:
    """Returns the importance of the features at each site that has a model of its own."""
    data, importance = lab.design.data, {}
    if small := [site for site, rows in sites.items() if not lab.can_resample(rows)]:
        lab.results.went_without(
            f"a model of its own for {listing(small)}",
            f"that needs {TO_STAND_ALONE}, and enough of them for the validation scheme",
        )
    for site, rows in sites.items():
        for features, columns in () if site in small else sets.items():
            labels = {"part": _METHODOLOGY, "train": site, "test": site, "features": features}
            lab.report(lab.within(rows, columns, f"Within {site}"), labels)
            if features == "radiomic":
                importance[site] = lab.importance(rows)
                names = [data.columns[place].name for place in columns]
                table = {"site": site, "feature": names, "importance": importance[site]}
                lab.results.add("site_importance", pd.DataFrame(table))
    return importance


def _pooled(lab: Laboratory, sets: Mapping[str, Ints], same: ValidatedStudy | None) -> None:
    """`same` is the study's own validation, if that is already the experiment on all columns."""
    data = lab.design.data
    for features, columns in sets.items():
        if same is not None and len(columns) == len(data.columns):
            experiment = _main_as_experiment(lab, same)
        else:
            plan = lab.resampling.plan(data, lab.design.seed)
            experiment = lab.run(data.select(columns), plan, "Pooled sites")
        labels = {"part": _POOLED, "train": _EVERY_SITE, "test": _EVERY_SITE, "features": features}
        lab.report(experiment, labels)
        for site, among in sites_that_stand_alone(data).items():
            if tested_rows(experiment.evaluation)[among].any():
                lab.report(experiment, labels | {"test": site}, among)


def _main_as_experiment(lab: Laboratory, study: ValidatedStudy) -> Experiment:
    data, results = lab.design.data, study.evaluations["main"].results
    fits = [(result.kept.model, result.split.train) for result in results]
    views = lab.workers.map(partial(_view, data, lab.design.seed), fits, "Thresholds")
    results = [replace(result, kept=view) for result, view in zip(results, views, strict=True)]
    apparent = study.model.score(data.cases) if lab.resampling.scheme == "bootstrap" else None
    return Experiment(Evaluation(data, results), lab.horizon, apparent)


def _view(data: Dataset, seed: int, fit: tuple[Model, Ints]) -> TrainingView:
    return TrainingView.of(seed, False, fit[0], data.rows(fit[1]))


def _audit_bootstrap(lab: Laboratory, study: ValidatedStudy) -> None:
    main, data = study.evaluations["main"], lab.design.data
    value = summarise_632(main, study.model.score(data.cases)).value
    draws = per_split(main, HEADLINE[data.outcome.kind])[:, 0]
    lab.report_as_published(
        "bootstrap",
        normal_interval(value, np.nanvar(draws) / len(draws)),
        "the paper's headline is the 0.632+ estimate over all pairs, which gives credit for "
        "telling sites apart and never counts a draw as below chance. Its interval is the standard "
        "error of the draws, which shrinks with computing time and not with patients.",
    )


def _methods(lab: Laboratory, sets: Mapping[str, Ints]) -> str:
    where = "within the cohort"
    if len(site_names(lab.design.data)) > 1:
        where = "across sites, and within each site and their pool"
    positive = ""
    if not np.isnan(lab.horizon):
        positive = (
            f" For these rates, an event by {lab.horizon:g} {lab.design.outcome.unit} counted as "
            "positive, and cases censored earlier were left out."
        )
    return (
        f"Models on each set of predictors ({', '.join(sets)}) were tested {where} by "
        f"{lab.resampling.describe()}. Error rates were taken at the point nearest the top left of "
        f"each training set's out-of-bag or cross-validated ROC curve.{positive}"
    )
