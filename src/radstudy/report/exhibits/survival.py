"""Exhibits of every survival study."""

from typing import Any

from matplotlib.figure import Figure

from radstudy.report.exhibit import Tables, show_figure


@show_figure(
    "kaplan_meier",
    "performance",
    "Survival by risk group",
    "High risk means a score above the training median in most splits that held the patient out.",
)
def kaplan_meier(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    axes = figure.add_subplot()
    for group, curve in tables["kaplan_meier"].groupby("group", sort=False):
        label = f"{group} ({curve['at_risk'].iloc[0]} cases)"
        axes.step([0, *curve["time"]], [1, *curve["survival"]], where="post", label=label)
    axes.set(xlabel=f"Time ({settings['outcome']['unit']})", ylabel="Survival", ylim=(0, 1.02))
    axes.legend()
