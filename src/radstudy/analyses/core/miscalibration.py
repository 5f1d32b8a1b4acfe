"""The warning, on the first screen of the report, that held-out probabilities are poor."""

from collections.abc import Iterator, Mapping

import pandas as pd

from radstudy.analyses.results import Results

# A figure is poor if it lies outside its range, and its interval does not hold the ideal.
_FAIR = {"calibration_slope": (2 / 3, 1.0, 1.5), "calibration_intercept": (-0.5, 0.0, 0.5)}
_FAULTS = {"calibration_slope": ("extreme", "timid"), "calibration_intercept": ("high", "low")}
_WORSE_THAN_NO_MODEL = 1.02  # times its Brier score


def warn_if_miscalibrated(
    results: Results, without_model: Mapping[str, float] | None = None
) -> None:
    """Judge the Brier scores and the calibration line that `results` already holds.

    Each Brier score is held against that without a model: its entry in `without_model`, or the
    metric that has `_without_model` in its name.
    """
    figures = results.performance.query("model == 'main' and subset == 'all'")
    figures = figures.drop_duplicates("metric").set_index("metric")
    if faults := [*_brier_faults(figures["estimate"], without_model or {}), *_line_faults(figures)]:
        results.warnings.append(
            f"The held-out probabilities are poorly calibrated: {'; '.join(faults)}. Do not read "
            "them as a patient's risk."
        )


def _brier_faults(estimates: pd.Series, given: Mapping[str, float]) -> Iterator[str]:
    without = dict(given) | {
        str(name).replace("_without_model", ""): value
        for name, value in estimates.filter(like="brier_without_model").items()
    }
    for name, reference in without.items():
        if estimates.get(name, 0.0) > _WORSE_THAN_NO_MODEL * reference:
            yield (
                f"they are worse than giving everyone the same (Brier score"
                f"{name.removeprefix('brier').replace('_', ' ')}: {estimates[name]:.3f} against "
                f"{reference:.3f})"
            )


def _line_faults(figures: pd.DataFrame) -> Iterator[str]:
    for name in filter(figures.index.__contains__, _FAIR):
        (least, ideal, most), figure = _FAIR[name], figures.loc[name]
        value = figure["estimate"]
        if not least <= value <= most and not figure["low"] <= ideal <= figure["high"]:
            yield (
                f"they are too {_FAULTS[name][int(value > ideal)]} ({name.replace('_', ' ')} "
                f"{value:.2f}, ideally {ideal:g})"
            )
