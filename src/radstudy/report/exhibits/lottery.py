"""Exhibits of what chance does to a score: the split lottery and the permutation test."""

from math import isqrt
from typing import Any

from matplotlib.figure import Figure

from radstudy.report.drawing import shortened
from radstudy.report.exhibit import Tables, headline_title, show_figure, show_table

show_table(
    "lottery",
    "stability",
    "The split lottery",
    "Means over random hold-outs. The gap is the absolute difference between the best "
    "cross-validated score in the training set and the score of the test set.",
    cv="Cross-validated",
    cv_sd="SD",
    test="Test",
    test_sd="SD",
    gap_sd="SD",
)


@show_figure(
    "lottery_splits",
    "stability",
    "Promised against delivered",
    "Each dot is one random split. Easy patients in the training set leave hard ones for the test "
    "set, so a split that promises more tends to deliver less.",
)
def lottery(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    conditions = tables["lottery_splits"].groupby("condition", sort=False)
    figure.set_size_inches(max(4.5, min(2.8 * len(conditions), 10)), 5.2)
    panels = figure.subplots(2, len(conditions), sharex="row", sharey="row", squeeze=False)
    title = headline_title(settings)
    for (scatter, gaps), (name, splits) in zip(panels.T, conditions, strict=True):
        scatter.plot(splits["cv"], splits["test"], ".", markersize=3, alpha=0.5)
        scatter.axline((splits["cv"].mean(),) * 2, slope=1, color="grey", linestyle=":")
        scatter.set_xlabel(f"Cross-validated {title}")
        scatter.set_title(name, size="medium")
        gaps.hist(
            splits["gap"].dropna(), bins=20, weights=[100 / len(splits)] * splits["gap"].count()
        )
        gaps.axvline(0, color="grey", linestyle=":")
        gaps.set_xlabel("Cross-validated less test")
    panels[0, 0].set_ylabel(f"Test {title}")
    panels[1, 0].set_ylabel("Splits (%)")


show_table(
    "lottery_tests",
    "stability",
    "Differences between the lottery's conditions",
    "Both p-values are adjusted by Benjamini and Hochberg's method. The plain t-test takes the "
    "splits to be independent, which they are not, so trust the corrected one.",
    adjusted_plain_p="Plain p",
    adjusted_p="Corrected p",
)


@show_figure(
    "lottery_sweep",
    "stability",
    "The number of features",
    "Means over the splits, with bands of one standard deviation.",
    size=(8, 3.4),
)
def lottery_sweep(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    sweep, (scores, gaps) = tables["lottery_sweep"], figure.subplots(1, 2)
    curves = [(scores, "cv", "Cross-validated"), (scores, "test", "Test"), (gaps, "gap", "")]
    for number, (axes, key, label) in enumerate(curves):
        mean, spread, colour = sweep[key], sweep[f"{key}_sd"], f"C{number}"
        axes.plot(sweep["features"], mean, ".-", color=colour, label=label)
        band = (mean - spread).clip(0, 1), (mean + spread).clip(0, 1)
        axes.fill_between(sweep["features"], *band, color=colour, alpha=0.15, linewidth=0)
    scores.set(xlabel="Features kept", ylabel=headline_title(settings))
    gaps.set(xlabel="Features kept", ylabel="Absolute gap")
    scores.legend(fontsize="small")


@show_figure(
    "lottery_examples",
    "stability",
    "Three splits of the same patients",
    "A model of two leading features, with the boundary that it learned. Orange marks positive "
    "cases or events, and the side where they are predicted. The whole cohort chose the two "
    "features, so this only illustrates.",
    size=(9, 6),
)
def lottery_boundaries(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    examples, title = tables["lottery_examples"], headline_title(settings)
    panels = figure.subplots(2, len(examples), sharex=True, sharey=True, squeeze=False)
    for column, example in zip(panels.T, examples.itertuples(), strict=True):
        surface, points = (
            tables[name][tables[name]["example"] == example.example]
            for name in ("lottery_surface", "lottery_points")
        )
        x, y, side = surface[["x", "y", "side"]].to_numpy().T.reshape(3, isqrt(len(surface)), -1)
        reach = abs(side).max() + 1
        titles = {
            "training": f"{example.example}\nTraining: cross-validated {title} {example.cv:.2f}",
            "test": f"Test: {title} {example.test:.2f} ({example.low:.2f} to {example.high:.2f})",
        }
        for axes, (role, text) in zip(column, titles.items(), strict=True):
            axes.contourf(x, y, side, [-reach, 0, reach], colors=["C0", "C1"], alpha=0.12)
            for event, own in points[points["set"] == role].groupby("event"):
                axes.plot(own["x"], own["y"], "^" if event else "o", c=f"C{event:.0f}", ms=3.5)
            axes.set_title(text, size="small")
    figure.supxlabel(shortened(examples["x"].iloc[0]), size="small")
    figure.supylabel(shortened(examples["y"].iloc[0]), size="small")


show_table(
    "validation_methods",
    "stability",
    "Ways to validate",
    "The mean and spread of the test folds' scores under each method, on all patients. Without "
    "nesting, the best candidate is reported on the folds that chose it, which is optimistic.",
    estimate="Score",
    sd="SD",
    relative_sd="Relative SD",
)


@show_figure(
    "permutation_test",
    "performance",
    "Permutation test",
    "The whole recipe's score when outcomes are shuffled among patients, against its real one.",
    size=(5.6, 3.4),
)
def permutation_test(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    axes, test = figure.add_subplot(), tables["permutation_test"].iloc[0]
    axes.hist(tables["permutation_scores"]["value"].dropna(), bins=20, label="Shuffled outcomes")
    axes.axvline(test["observed"], color="C1", label=f"Real outcomes, p = {test['p']:.2g}")
    axes.set(xlabel=headline_title(settings), ylabel="Permutations")
    figure.legend(loc="outside upper center", ncols=2, fontsize="small")
