"""Exhibits of every diagnosis study."""

from typing import Any

from matplotlib.figure import Figure

from radstudy.report.exhibit import MODEL_TITLES, Tables, show_figure


@show_figure("roc", "performance", "ROC curves", "Held-out patients, averaged over splits.")
def roc(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    axes = figure.add_subplot()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for name, curve in tables["roc"].groupby("model", sort=False):
        points = [0, *curve["false_positive_rate"]], [0, *curve["sensitivity"]]
        axes.plot(
            *points, linewidth=2.5 if name == "main" else 1.2, label=MODEL_TITLES.get(name, name)
        )
    axes.set(xlabel="False-positive rate", ylabel="Sensitivity")
    axes.legend(loc="lower right", fontsize="small")
