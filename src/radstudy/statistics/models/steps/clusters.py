"""One feature from each cluster of correlated ones."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from radstudy.runtime.errors import RadstudyError
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.parts import Step, Tuned, spoken
from radstudy.statistics.models.steps.select import Selection
from radstudy.statistics.models.steps.standardize import z_scores

_MOST_FEATURES = 10_000  # their table of distances then takes under 2 GB


class ClusterFilter(Step):
    """Of each cluster of features, keeps the one most correlated with the outcome.

    Clusters come from complete linkage on 1 - r², so every pair in one is above the threshold.
    """

    needs_known = "features"
    name: Literal["cluster-filter"] = "cluster-filter"
    r_squared: Tuned[Annotated[float, Field(gt=0, lt=1)]] = (0.8,)
    """The squared Pearson correlation from which features count as alike."""

    def methods(self) -> str:
        return (
            "Features were clustered by complete linkage at a squared correlation of "
            f"{spoken(self.r_squared)}, and the one most correlated with the training outcome "
            "stood for each cluster."
        )

    def fit(self, data: Dataset, seed: int) -> Transform:
        from scipy.cluster.hierarchy import fcluster, linkage
        from scipy.spatial.distance import squareform

        if (count := len(data.feature_positions)) > _MOST_FEATURES:
            raise RadstudyError(
                f"'cluster-filter' takes up to {_MOST_FEATURES:,} features, and met {count:,}. "
                "Put another filter before it."
            )
        if count < 2:
            return Selection.of_features(data, np.arange(count))
        unit = z_scores(data.feature_values) / np.sqrt(len(data))
        distance = np.maximum(1 - squareform(unit.T @ unit, checks=False) ** 2, 0)
        cluster = fcluster(linkage(distance, "complete"), 1 - self.r_squared[0], "distance")
        strength = np.linalg.norm(data.kind.residuals(data.outcome).T @ unit, axis=0).round(10)
        strongest_first = np.argsort(-strength, kind="stable")
        _, first = np.unique(cluster[strongest_first], return_index=True)
        return Selection.of_features(data, strongest_first[first])
