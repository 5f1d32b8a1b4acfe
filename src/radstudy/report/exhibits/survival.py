"""Exhibits of every survival study."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from radstudy.report.exhibit import MODEL_TITLES, Tables, show_figure, show_table

show_table(
    "survival_scores",
    "performance",
    "Accuracy over time",
    "Held-out patients. For C and AUC, 0.5 is chance, and with sites only patients of one site "
    "are compared. A lower Brier score is better. A calibration slope below 1 means that the "
    "predictions are too extreme.",
)


show_table(
    "risk_groups",
    "performance",
    "The risk groups",
    "A median or bound is missing where survival never falls to a half.",
    group="Risk",
    median="Median survival",
)
show_table(
    "risk_group_tests",
    "performance",
    "Tests between the risk groups",
    "Gehan-Breslow gives more weight to early events.",
    statistic="Chi-squared",
)


@show_figure(
    "auc_over_time",
    "performance",
    "AUC over time",
    "How well the score tells patients with an event by each time from those without, among "
    "held-out patients. The band is the main model's 95% interval.",
)
def auc_over_time(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    axes = figure.add_subplot()
    axes.axhline(0.5, linestyle=":", color="grey")
    for name, curve in tables["auc_over_time"].groupby("model", sort=False):
        width, label = 2.5 if name == "main" else 1.2, MODEL_TITLES.get(name, name)
        axes.plot(curve["time"], curve["auc"], linewidth=width, label=label)
        if name == "main":
            axes.fill_between(curve["time"], curve["low"], curve["high"], alpha=0.15)
    axes.set(xlabel=f"Time ({settings['outcome']['unit']})", ylabel="AUC", ylim=(0, 1.02))
    axes.legend(loc="lower right", fontsize="small")


@show_figure(
    "survival_calibration",
    "performance",
    "Calibration of survival",
    "Held-out patients in groups of similar prediction, with the Kaplan-Meier estimate of each "
    "and its 95% interval. Points on the diagonal are well calibrated.",
    size=(4.8, 4.6),
)
def survival_calibration(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    axes = figure.add_subplot()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for horizon, bins in tables["survival_calibration"].groupby("horizon"):
        label = f"{horizon:g} {settings['outcome']['unit']}"
        (line,) = axes.plot(bins["predicted"], bins["observed"], "o-", label=label)
        axes.vlines(bins["predicted"], bins["low"], bins["high"], color=line.get_color())
    axes.set(xlabel="Predicted survival", ylabel="Observed survival")
    axes.legend(loc="upper left")


@show_figure(
    "hazard_ratios",
    "model",
    "Hazard ratios",
    "Cox models on held-out patients, stratified by site, with 95% intervals. A ratio is for one "
    "standard deviation or, for a category, against the commonest. Adjusted ratios come from one "
    "model of the clinical predictors and volume.",
)
def hazard_ratios(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    table, axes = tables["hazard_ratios"], figure.add_subplot()
    line_of = {term: line for line, term in enumerate(table["term"].unique())}
    figure.set_size_inches(6.4, 1.4 + 0.42 * len(line_of))
    axes.axvline(1, linestyle=":", color="grey")
    for place, (analysis, rows) in enumerate(table.groupby("analysis", sort=False)):
        lines, colour = rows["term"].map(line_of) + 0.28 * place - 0.14, f"C{place}"
        axes.hlines(lines, rows["low"].clip(0.02), rows["high"].clip(upper=50), color=colour)
        axes.plot(rows["hazard_ratio"], lines, "s", color=colour, markersize=5, label=analysis)
    axes.set(xscale="log", xlabel="Hazard ratio", ylim=(len(line_of) - 0.4, -0.6))
    axes.set_xlim(
        max(min(0.9, table["low"].min()) * 0.9, 0.02), min(max(1.1, table["high"].max()) * 1.1, 50)
    )
    axes.set_yticks(range(len(line_of)), list(line_of))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside upper right", ncols=2)


show_table(
    "hazard_ratios",
    "model",
    "Hazard ratios and the proportional-hazards test",
    "Each model uses the held-out cases that have all of its predictors; no gap is filled. A small "
    "p for proportional hazards means that the ratio changes over time.",
    per="For a rise of",
    proportional_p="p, proportional hazards",
    problem="Why missing",
)
show_table(
    "risk_threshold",
    "model",
    "Risk threshold",
    "A patient whose score is above the threshold is at high risk.",
)
show_table(
    "baseline_survival",
    "model",
    "Baseline survival",
    "A patient's chance of surviving to the horizon is the baseline survival raised to the power "
    "exp(slope \N{MULTIPLICATION SIGN} (score \N{MINUS SIGN} centre)).",
    survival="Baseline survival",
)
