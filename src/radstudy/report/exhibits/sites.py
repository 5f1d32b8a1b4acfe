"""Exhibits on who is in the cohort, and how its sites and subgroups differ."""

from typing import Any

from matplotlib.figure import Figure

from radstudy.report.exhibit import Tables, show_figure, show_table

_EACH_CASE = "Tests treat each case as independent, and are not corrected for their number."
_MARKERS = "os^Dv"

show_table("cohort_by_outcome", "cohort", "The cohort by outcome", _EACH_CASE)
show_table("cohort_by_site", "cohort", "The cohort by site", _EACH_CASE)
show_table(
    "univariate_clinical",
    "cohort",
    "Each clinical predictor against outcome and site",
    f"P-values. {_EACH_CASE}",
)
show_table(
    "univariate_families",
    "cohort",
    "Features against outcome and site",
    "The number with p < 0.05; chance alone gives one in twenty. univariate.csv has every p.",
)
show_table(
    "by_site",
    "sites",
    "Results by site",
    "The headline score among each site's held-out patients.",
    level="Site",
)
show_table(
    "by_subgroup",
    "performance",
    "Results by subgroup",
    'The headline score among held-out patients. Rare values are merged into "Other".',
)
show_table(
    "error_rates",
    "performance",
    "Errors at the threshold",
    "Shares of held-out cases, at a threshold that was fixed on the training side.",
)
show_table(
    "threshold",
    "model",
    "Threshold",
    "A score from here up is called positive. The rule was applied to the training cases.",
    scores="Training scores",
)
show_table(
    "out_of_range",
    "cohort",
    "Predictors outside the training range",
    "The model has no experience of such values. An adapted site's are harmonised first.",
)
show_table(
    "site_differences",
    "sites",
    "Site effects before and after ComBat",
    "Features that differ by site (Kruskal-Wallis, p < 0.05), and the share of a typical "
    "feature's ranks that site explains.",
    median_percent_explained="Explained by site, %",
)


@show_figure(
    "site_map",
    "sites",
    "Sites before and after ComBat",
    "The first two principal components of the features' ranks. For this picture only, ComBat "
    "was fitted on the whole cohort.",
    size=(8.4, 3.8),
)
def site_map(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    for axes, (stage, cases) in zip(
        figure.subplots(1, 2), tables["site_map"].groupby("stage", sort=False), strict=True
    ):
        sites = cases.groupby("site")
        points = [
            axes.scatter(
                own["first"], own["second"], 14, marker=_MARKERS[place // 7 % 5], alpha=0.7
            )
            for place, (_, own) in enumerate(sites)
        ]
        axes.set(title=stage.title(), xlabel="Component 1", ylabel="Component 2")
    figure.legend(points, list(sites.groups), loc="outside right center", fontsize="small")
