"""The headline, the baselines beside it, and how they differ."""

from collections.abc import Mapping
from dataclasses import astuple

import numpy as np
import pandas as pd

from radstudy.statistics.protocols.findings import Findings
from radstudy.statistics.stats.metrics import HEADLINE
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.summary import mean_over_splits, per_split

COLUMNS = ["model", "scheme", "subset", "metric", "estimate", "low", "high"]


def add_performance(findings: Findings, evaluations: Mapping[str, Evaluation], scheme: str) -> None:
    """Add the tables `performance`, and `differences` of `main` from each other model.

    With sites, subset `all` counts only pairs from one site, and `pooled` counts every pair.
    """
    main = evaluations["main"]
    metric = HEADLINE[main.data.outcome.kind]
    has_sites = main.data.site is not None
    performance, differences = [], []
    for subset in ("all", "pooled") if has_sites else ("all",):
        within_site = has_sites and subset == "all"
        of_main = per_split(main, metric, within_site)[:, 0]
        if unscored := int(np.isnan(of_main).sum()):
            findings.warnings.append(
                f"In {unscored} of {len(of_main)} splits, no two test patients"
                f"{' from one site' if within_site else ''} can be compared, so those splits "
                f"add nothing to the {metric.title}."
            )
        for name, evaluation in evaluations.items():
            # Within a site, the site baseline gives everyone one score, so it uses all pairs.
            values = per_split(evaluation, metric, within_site and name != "site")[:, 0]
            row = (name, scheme, subset, metric.name)
            if name != "site" or within_site:
                performance.append(
                    row + astuple(mean_over_splits(main, values).within(*metric.bounds))
                )
            if name != "main" and not (name == "site" and within_site):
                differences.append(row + astuple(mean_over_splits(main, of_main - values)))
    findings.add("performance", pd.DataFrame(performance, columns=COLUMNS))
    findings.add("differences", pd.DataFrame(differences, columns=COLUMNS))
