"""Does a model travel between centres? It is tested across sites, within each, and pooled."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt

from radstudy.analyses.base import Analysis, Design, ValidatedStudy
from radstudy.analyses.papers import devries
from radstudy.analyses.sites.harmonisation import adapted_to_test, add_site_picture, combat_of
from radstudy.analyses.sites.trials import (
    CONSOLIDATED,
    EVERY_SITE,
    HARMONISED,
    METHODOLOGY,
    MODEL,
    POOLED,
    Label,
    Trial,
    across_sites,
    add_across,
    add_line,
    add_sweep,
    horizon_of,
)
from radstudy.cohort.outcomes import Binary
from radstudy.runtime.arrays import Bools, Floats, Ints
from radstudy.runtime.errors import listing
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.sites import site_members, site_names
from radstudy.statistics.models.steps.combat import FEWEST_TO_ADAPT, Combat, adaptable_sites
from radstudy.statistics.models.steps.encode import Encode
from radstudy.statistics.selection.consolidation import (
    TO_STAND_ALONE,
    Consolidate,
    consolidated,
    mean_importance,
    sites_that_stand_alone,
    stands_alone,
)
from radstudy.statistics.tuning.search import Search
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.plans import Plan, Split, can_train, scarcest_count
from radstudy.statistics.validation.settings import ValidationSettings
from radstudy.statistics.validation.summary import tested_rows


class MultiCentre(Analysis):
    """Validates across sites, within each, and pooled; then with ComBat and consolidation."""

    name: Literal["multi-centre"] = "multi-centre"
    needs_out_of_fold = True
    draws: PositiveInt = 250
    """Bootstrap draws within a site, if the study's own scheme holds out whole sites."""
    combat: Combat = Combat(prior="non-parametric")
    """The harmonisation, unless model.steps has its own."""
    consolidate: NonNegativeInt = 10
    """The sweep keeps from 1 to this many features."""
    audit: bool = False
    """Whether to give the paper's optimistic figures too, as `as_published`."""

    def run(self, study: ValidatedStudy, workers: Workers) -> None:
        design, results, data = study.design, study.results, study.design.data
        plain = self._plain(design)
        results.methods.append(_methods(plain))
        if self.audit and design.validation.scheme == "bootstrap":
            devries.audit_bootstrap(study)
        if len(site_names(data)) < 2:
            results.went_without("validation across sites", "the study has only one site")
            _add_within(study, plain, {"the cohort": np.ones(len(data), dtype=bool)}, workers)
            return

        splits = _site_splits(study)
        for features, columns in _column_sets(data).items() if splits else ():
            versions = dict.fromkeys(splits, data.select(columns))
            add_across(study, across_sites(MODEL, features, _recipe(plain), versions), workers)
        importance = _add_within(study, plain, site_members(data), workers)
        _add_pooled(study, plain, workers)
        if not len(data.feature_positions) or not splits:
            return

        combat = combat_of(design)
        if combat is None:
            combat = self.combat
            if why := combat.lacks(data):
                results.went_without("harmonisation and consolidation", why.rstrip("."))
                return
            add_site_picture(results, data, combat)
        encoded = Encode().fit(data, 0).on_dataset(data)
        versions = _add_harmonised(study, plain, encoded, combat, splits, workers)
        if not self.consolidate:
            return
        if len(importance) < 2:
            results.went_without("consolidation", "it needs two sites with a model of their own")
            return
        top = _add_consolidated(study, plain, versions, importance, self.consolidate, workers)
        if self.audit:
            together = combat.fit(encoded, 0).on_dataset(encoded)
            devries.audit_consolidation(study, _recipe(plain), splits, together, top, workers)

    def _plain(self, design: Design) -> Design:
        """The design without the steps that use sites, and with a scheme that works within one."""
        steps = tuple(s for s in design.model.steps if not isinstance(s, Combat | Consolidate))
        plain = replace(design, model=design.model.model_copy(update={"steps": steps}))
        if not design.validation.by_site:
            return plain
        return replace(plain, validation=ValidationSettings(scheme="bootstrap", repeats=self.draws))


def _recipe(design: Design) -> Search:
    return design.model.recipe(design.data.kind)


def _column_sets(data: Dataset) -> dict[str, Ints]:
    sets = {"clinical": np.flatnonzero(data.clinical), "radiomic": data.feature_positions}
    if all(map(len, sets.values())):
        sets["all"] = np.arange(len(data.columns))
    return {name: columns for name, columns in sets.items() if len(columns)}


def _site_splits(study: ValidatedStudy) -> Plan:
    """Both directions of the study's external test, or else each site in turn."""
    data, results, own = study.design.data, study.results, study.design.validation
    assert data.site is not None
    validation = ValidationSettings(scheme="leave-one-site-out")
    if own.scheme == "external":
        validation = own.model_copy(update={"both_directions": True})
    results.notes += [note for note in validation.notes(data) if note not in results.notes]
    splits = tuple(split for split in validation.site_splits(data) if can_train(data, split))
    results.facts.held_out_sites.update(*(data.site[split.test].tolist() for split in splits))
    return splits


def _can_resample(plain: Design, rows: Bools | Ints) -> bool:
    """Whether these rows are enough for a model and a validation of their own."""
    data = plain.data
    return stands_alone(data, rows) and plain.validation.suits(scarcest_count(data, rows))


def _resampled(plain: Design, label: Label, rows: Ints) -> Trial:
    """The trial of these rows alone, with the set of columns that the label names."""
    data = plain.data.rows(rows).select(_column_sets(plain.data)[label.features])
    return Trial(label, _recipe(plain), data, plain.validation.plan(data, plain.seed))


def _importance(evaluation: Evaluation) -> Floats:
    return mean_importance(evaluation.measured)


def _add_resampled(
    study: ValidatedStudy,
    label: Label,
    evaluation: Evaluation,
    apparent: Floats | None,
    among: Bools | None = None,
) -> None:
    add_line(study, label, evaluation, apparent, among)
    if apparent is not None and isinstance(evaluation.data.outcome, Binary):
        line = label._asdict() | devries.pooled_over_draws(evaluation, apparent, among)
        study.results.add("multi_centre_pooled_draws", pd.DataFrame([line]))


def _add_within(
    study: ValidatedStudy, plain: Design, sites: Mapping[str, Bools], workers: Workers
) -> dict[str, Floats]:
    """Part B. Returns the importance of the features, at each site where any has some."""
    if small := [site for site, rows in sites.items() if not _can_resample(plain, rows)]:
        study.results.went_without(
            f"a model of its own for {listing(small)}",
            f"that needs {TO_STAND_ALONE}, and enough of them for the validation scheme",
        )
    trials = [
        _resampled(plain, Label(METHODOLOGY, site, site, features), np.flatnonzero(rows))
        for site, rows in sites.items()
        if site not in small
        for features in _column_sets(plain.data)
    ]
    importance = {}
    for trial in trials:
        site, evaluation = trial.label.test, trial.run(plain.seed, workers)
        _add_resampled(study, trial.label, evaluation, trial.apparent(plain.seed))
        if trial.ranks_features:
            importance[site] = _importance(evaluation)
            names = [column.name for column in trial.data.columns]
            table = {"site": site, "feature": names, "importance": importance[site]}
            study.results.add("site_importance", pd.DataFrame(table))
    return {site: own for site, own in importance.items() if own.any()}


def _add_pooled(study: ValidatedStudy, plain: Design, workers: Workers) -> None:
    """Part C: a line for all the sites together, and one for each site's patients among them."""
    design, data = study.design, plain.data
    is_main = (plain.model, plain.validation) == (design.model, design.validation)
    for features in _column_sets(data):
        label = Label(POOLED, EVERY_SITE, EVERY_SITE, features)
        trial = _resampled(plain, label, np.arange(len(data)))
        if is_main and trial.data.columns == data.columns:
            evaluation, apparent = study.evaluations["main"], None
            if study.design.validation.scheme == "bootstrap":
                apparent = study.model.score(study.design.data.cases)
        else:
            evaluation, apparent = trial.run(plain.seed, workers), trial.apparent(plain.seed)
        _add_resampled(study, label, evaluation, apparent)
        for site, among in sites_that_stand_alone(data).items():
            if tested_rows(evaluation, among).any():
                _add_resampled(study, label._replace(test=site), evaluation, apparent, among)
    study.results.facts.tested_internally = True


def _add_harmonised(
    study: ValidatedStudy,
    plain: Design,
    encoded: Dataset,
    combat: Combat,
    splits: Plan,
    workers: Workers,
) -> dict[Split, Dataset]:
    """Part D. Returns each split's features, harmonised in training and adapted to its test."""
    results, versions = study.results, {}
    results.methods.append(
        f"For transfer between sites: {combat.methods()} It was then adapted to each test "
        "site from that site's unlabelled cases."
    )
    for split in splits:
        fitted = combat.fit(encoded.rows(split.train), 0)
        (adapted,) = adapted_to_test([fitted], encoded.rows(split.test))
        versions[split] = adapted.on_dataset(encoded).select(encoded.feature_positions)
    add_across(study, across_sites(HARMONISED, "radiomic", _recipe(plain), versions), workers)
    adaptable = adaptable_sites(encoded.site, encoded.patient)
    results.facts.adapted |= bool(adaptable)
    if small := [site for site in site_names(encoded) if site not in adaptable]:
        results.went_without(
            f"harmonising {listing(small)} as a test site",
            f"adapting needs {FEWEST_TO_ADAPT} patients, so the features stayed as they were",
        )
    return versions


def _add_consolidated(
    study: ValidatedStudy,
    plain: Design,
    versions: Mapping[Split, Dataset],
    importance: Mapping[str, Floats],
    most: int,
    workers: Workers,
) -> Ints:
    """Part E. Returns the `most` leading features by every site's importance, which it lists."""
    data, results = plain.data, study.results
    results.methods.append(
        "Feature importance was scaled from 0 to 1 in each split within a site and averaged, "
        "and features were consolidated by their lowest importance at any training site."
    )
    top = consolidated([*importance.values()])[:most]
    table = {
        "rank": np.arange(len(top)) + 1,
        "feature": [data.columns[place].name for place in data.feature_positions[top]],
        "lowest_importance": np.min([*importance.values()], axis=0)[top],
        **{f"at {site}": own[top] for site, own in importance.items()},
    }
    results.add("consolidated", pd.DataFrame(table))
    ranked = {
        split: version.select(ranking[:most])
        for split, version in versions.items()
        if (ranking := _training_ranking(plain, split, importance, workers)) is not None
    }
    if ranked:
        add_sweep(study, CONSOLIDATED, _recipe(plain), ranked, workers)
    else:
        results.notes.append(
            "Consolidation cannot be validated with these sites: it needs two training sites "
            "to agree on the features, and a third to test on."
        )
    return top


def _training_ranking(
    plain: Design, split: Split, importance: Mapping[str, Floats], workers: Workers
) -> Ints | None:
    """From the training rows alone, so a site that lost a patient to the test is run again."""
    members = site_members(plain.data)
    groups = {site: split.train[members[site][split.train]] for site in importance}
    groups = {site: rows for site, rows in groups.items() if _can_resample(plain, rows)}
    if len(groups) < 2 or not stands_alone(plain.data, split.test):
        return None
    by_site = {site: importance[site] for site in groups}
    for site, rows in groups.items():
        if len(rows) < members[site].sum():
            trial = _resampled(plain, Label(METHODOLOGY, site, site, "radiomic"), rows)
            by_site[site] = _importance(trial.run(plain.seed, workers))
    return consolidated([*by_site.values()])


def _methods(plain: Design) -> str:
    where = "within the cohort"
    if len(site_names(plain.data)) > 1:
        where = "across sites, and within each site and their pool"
    positive = ""
    if not np.isnan(horizon := horizon_of(plain)):
        positive = (
            f" For these rates, an event by {horizon:g} {plain.outcome.unit} counted as "
            "positive, and cases censored earlier were left out."
        )
    return (
        f"Models on each set of predictors ({', '.join(_column_sets(plain.data))}) were tested "
        f"{where} by {plain.validation.describe()}. Error rates were taken at the point nearest "
        f"the top left of each training set's out-of-bag or cross-validated ROC curve.{positive}"
    )
