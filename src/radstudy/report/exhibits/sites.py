"""Exhibits on who is in the cohort, and how its sites and subgroups differ."""

from typing import Any

from matplotlib.figure import Figure

from radstudy.report.exhibit import Tables, show_figure, show_table

_MARKERS = "os^Dv"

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
