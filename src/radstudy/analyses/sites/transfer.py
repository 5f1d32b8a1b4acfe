"""Helping a model to travel: ComBat, then only the features that matter at every site."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from radstudy.analyses.sites.laboratory import Laboratory
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.errors import listing
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.sites import site_names
from radstudy.statistics.models.steps.combat import FEWEST_TO_ADAPT, Combat, adaptable_sites
from radstudy.statistics.models.steps.encode import Encode
from radstudy.statistics.selection.consolidation import consolidated, stands_alone
from radstudy.statistics.stats.intervals import Estimate
from radstudy.statistics.validation.plans import Plan, Split

_HARMONISED, _CONSOLIDATED = "D: harmonised", "E: consolidated"
_AS_PUBLISHED = ", as published"


@dataclass(frozen=True, eq=False)
class Transfer:
    """Parts D and E of the multi-centre table."""

    lab: Laboratory
    splits: Plan
    combat: Combat
    most_features: int
    audit: bool

    def run(self, importance: Mapping[str, Floats]) -> None:
        """`importance` is that of each site with a model of its own."""
        lab, data, results = self.lab, self.lab.design.data, self.lab.results
        results.methods.append(
            f"For transfer between sites: {self.combat.methods()} It was then adapted to each test "
            "site from that site's unlabelled cases."
        )
        encoded = Encode().fit(data, 0).on_dataset(data)
        versions = {split: self._adapted_for(encoded, split) for split in self.splits}
        lab.report_across(lab.across(versions), _HARMONISED, "radiomic")
        adaptable = adaptable_sites(data.site, data.patient)
        results.facts.adapted |= bool(adaptable)
        if small := [site for site in site_names(data) if site not in adaptable]:
            results.went_without(
                f"harmonising {listing(small)} as a test site",
                f"adapting needs {FEWEST_TO_ADAPT} patients, so the features stayed as they were",
            )
        importance = {site: own for site, own in importance.items() if own.any()}
        if not self.most_features:
            return
        if len(importance) < 2:
            results.went_without("consolidation", "it needs two sites with a model of their own")
            return
        results.methods.append(
            "Feature importance was scaled from 0 to 1 in each split within a site and averaged, "
            "and features were consolidated by their lowest importance at any training site."
        )
        ranking = consolidated([*importance.values()])
        self._add_ranking(ranking[: self.most_features], importance)
        rankings = {split: self._training_ranking(split, [*importance]) for split in self.splits}
        if honest := {split: one for split, one in rankings.items() if one is not None}:
            self._sweep(versions, honest, _CONSOLIDATED)
        else:
            results.notes.append(
                "Consolidation cannot be validated with these sites: it needs two training sites "
                "to agree on the features, and a third to test on."
            )
        if self.audit:
            self._as_published(encoded, ranking)

    def _adapted_for(self, encoded: Dataset, split: Split) -> Dataset:
        """The features, harmonised on the training rows and then adapted to the test sites."""
        test = encoded.rows(split.test)
        fitted = self.combat.fit(encoded.rows(split.train), 0)
        fitted = fitted.with_sites(test.cases, adaptable_sites(test.site, test.patient))
        return fitted.on_dataset(encoded).select(encoded.feature_positions)

    def _training_ranking(self, split: Split, sites: Sequence[str]) -> Ints | None:
        """From the training rows alone, so a site that lost a patient to the test is run again."""
        data = self.lab.design.data
        assert data.site is not None
        groups = [split.train[data.site[split.train] == site] for site in sites]
        groups = [rows for rows in groups if self.lab.can_resample(rows)]
        if len(groups) < 2 or not stands_alone(data, split.test):
            return None
        return consolidated([self.lab.importance(rows) for rows in groups])

    def _sweep(
        self, versions: Mapping[Split, Dataset], rankings: Mapping[Split, Ints], part: str
    ) -> list[Estimate]:
        lab, estimates = self.lab, []
        for count in range(1, min(self.most_features, len(lab.design.data.feature_positions)) + 1):
            top = {split: versions[split].select(one[:count]) for split, one in rankings.items()}
            estimates.append(lab.report_across(lab.across(top), part, f"top {count}", False))
        lines = lab.results.tables["multi_centre"]
        lines = lines[lines["part"] == part]
        counts = lines["features"].str.removeprefix("top ").astype(int)
        lab.results.add("consolidation_sweep", lines.assign(features=counts))
        return estimates

    def _as_published(self, encoded: Dataset, ranking: Ints) -> None:
        """ComBat and the ranking see every site, and the best number of features is reported."""
        lab, together = self.lab, self.combat.fit(encoded, 0).on_dataset(encoded)
        versions = dict.fromkeys(self.splits, together.select(together.feature_positions))
        lab.report_across(lab.across(versions), _HARMONISED + _AS_PUBLISHED, "radiomic")
        rankings = dict.fromkeys(self.splits, ranking)
        sweep = self._sweep(versions, rankings, _CONSOLIDATED + _AS_PUBLISHED)
        best = int(np.nan_to_num([estimate.value for estimate in sweep]).argmax())
        lab.report_as_published(
            "leave-one-site-out",
            sweep[best],
            f"consolidation across sites reaches {sweep[best].value:.2f} with the top {best + 1}, "
            "but both the features and their number were chosen with the test sites' own outcomes.",
        )

    def _add_ranking(self, top: Ints, importance: Mapping[str, Floats]) -> None:
        data = self.lab.design.data
        table = {
            "rank": np.arange(len(top)) + 1,
            "feature": [data.columns[place].name for place in data.feature_positions[top]],
            "lowest_importance": np.min([*importance.values()], axis=0)[top],
        }
        by_site = {f"at {site}": own[top] for site, own in importance.items()}
        self.lab.results.add("consolidated", pd.DataFrame(table | by_site))
