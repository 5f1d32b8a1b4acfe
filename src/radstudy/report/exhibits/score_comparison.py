"""Exhibits of a simple score against machine learning."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from radstudy.analyses.survival.risk_groups import draw_risk_group_panels
from radstudy.report.exhibit import Tables, show_figure, show_table

# The inputs and c-index of earlier glioblastoma models, as Molina-García et al. (2019) quote them.
_EARLIER = (("Cui", 2, 0.653), ("Cui", 5, 0.674), ("Lao", 8, 0.710), ("Ingrisch", 20, 0.677))
_MARKERS = "osD^v<>PX*"

show_table(
    "threshold_scan",
    "model",
    "The best threshold of each predictor",
    "Training cohort. The lowest p of many thresholds is far too small; the corrected p repeats "
    "that predictor's scan on shuffled outcomes. The hazard ratio, of the patients above the "
    "threshold against those below, is exaggerated for the same reason.",
    p="Log-rank p",
    breslow_p="Gehan-Breslow p",
    group_c_index="Group index",
)
show_table(
    "score_comparison",
    "comparison",
    "The linear score against machine learning",
    "The group index compares uncensored patients of the two risk groups, at a threshold fixed in "
    "training. It is missing where all fall into one group. The nets, support vector machines "
    "and tree predict the survival time, and learn from uncensored patients only.",
    training="Group index, training",
    validation="Group index, validation",
    c_index="Harrell's C, validation",
)


@show_figure(
    "comparison_curves",
    "comparison",
    "Risk groups of the score and of the searched net",
    "Each model's threshold was fixed in the training cohort.",
)
def comparison_curves(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    draw_risk_group_panels(figure, tables["comparison_curves"], settings["outcome"]["unit"])


@show_figure(
    "score_comparison",
    "comparison",
    "Concordance against the number of inputs",
    "Validation cohort. Linear models are blue. Grey points are earlier glioblastoma models on "
    "other cohorts, as quoted by Molina-García et al. (2019).",
    size=(9, 4.4),
)
def concordance_by_inputs(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    grouped, harrell = figure.subplots(1, 2, sharex=True, sharey=True)
    methods = tables["score_comparison"].groupby(["method", "kind"], sort=False)
    for axes, column, label in (
        (grouped, "validation", "Group index"),
        (harrell, "c_index", "Harrell's C"),
    ):
        axes.axhline(0.5, linestyle=":", color="grey")
        for place, ((method, kind), rows) in enumerate(methods):
            style = f"C{int(kind != 'linear')}{_MARKERS[place % len(_MARKERS)]}-"
            axes.plot(
                rows["inputs"], rows[column], style, linewidth=0.5, fillstyle="none", label=method
            )
        axes.set(xscale="log", xlabel="Inputs", ylabel=label)
    for author, inputs, value in _EARLIER:
        harrell.plot(inputs, value, ".", color="grey")
        harrell.annotate(
            author, (inputs, value), (3, 3), textcoords="offset points", color="grey", size=8
        )
    harrell.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    harrell.xaxis.set_major_formatter("{x:g}")
    harrell.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(*grouped.get_legend_handles_labels(), loc="outside lower center", ncols=4)


show_table(
    "attribute_ranking",
    "comparison",
    "Predictors ranked by extra trees",
    "Importance is summed over the forests that beat the mean on patients held out of training.",
    forests="Forests counted",
)
show_table(
    "attribute_subsets",
    "comparison",
    "The best inputs for the net",
    "Means over random splits of the training cohort; the first row was chosen. As the best of "
    "many, these figures are optimistic.",
    group_c_index="Group index",
    rmse="RMSE",
)
show_table(
    "survival_component",
    "comparison",
    "The principal component that carries survival",
    "From the ranked predictors and the survival time of the uncensored training patients. A "
    "positive weight goes with longer survival.",
    in_score="In the score",
    variance="Share of variance",
)
