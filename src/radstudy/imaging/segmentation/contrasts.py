"""Whether each scan looks like the sequence that it is given as.

The limits lie between the values of 25 patients' scans, named rightly and wrongly.
"""

from collections.abc import Mapping
from itertools import combinations, product

import numpy as np

from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError

_VESSELS, _SULCI = 0.2, 3.0  # the percentage of the brain that they fill, at the least
_CLEARLY_MORE = 0.25  # in brightness; the right scan of each pair led by 0.32 or more
_NO_VESSELS = -0.3  # T1ce had -0.1 or more, and T1 no more than -0.5
_SAME_SCAN, _OPPOSITE = 0.99, -0.4  # correlations; FLAIR's with T1ce was never under -0.25
_BULK_Z = 1.5  # what is brighter, and thicker than a vessel, may be tumour
_POINTS = 60_000


def require_right_names(scans: Mapping[str, Floats]) -> None:
    """Refuse two sequences that have changed places. `scans` are those of a `NetworkInput`."""
    detail = _detail(scans)
    for bright, other, share, what in (
        ("t2", "flair", _SULCI, "fluid"),
        ("t1ce", "t1", _VESSELS, "vessels"),
        ("t1ce", "flair", _VESSELS, "vessels"),
    ):
        if bright in scans and other in scans:
            expected, found = (_brightness(detail[name], share) for name in (bright, other))
            if found > expected + _CLEARLY_MORE:
                raise RadstudyError(
                    f"{bright} and {other} seem to be swapped, or one is another sequence: {what} "
                    f"should be brighter on {bright}, and it is the other way round. Check which "
                    "file is which."
                )


def doubts_about(scans: Mapping[str, Floats]) -> list[str]:
    doubts = [f"{first} and {second} are the same scan" for first, second in twins(scans)]
    if _brightness(_detail(scans)["t1ce"], _VESSELS) < _NO_VESSELS:
        doubts.append("t1ce shows no enhancing vessels, as if it had no contrast agent")
    if _correlation(scans["t1ce"], scans["flair"]) < _OPPOSITE:
        doubts.append("t1ce is dark wherever flair is bright, as if one of them were a T2")
    return doubts


def twins(scans: Mapping[str, Floats]) -> list[tuple[str, str]]:
    pairs = combinations(scans, 2)
    return [(a, b) for a, b in pairs if _correlation(scans[a], scans[b]) > _SAME_SCAN]


def _detail(scans: Mapping[str, Floats]) -> dict[str, Floats]:
    """At points of the brain away from tumour, how far each scan lies above its local median."""
    from scipy.ndimage import binary_erosion, binary_opening

    coarse = {name: scan[::2, ::2, ::2] for name, scan in scans.items()}
    normal = np.isfinite(sum(coarse.values()))
    for name in ("t1ce", "flair"):
        normal &= ~binary_opening(coarse[name] > _BULK_Z)
    points = np.argwhere(binary_erosion(normal, iterations=3))
    points = points[:: 1 + len(points) // _POINTS]
    around = [tuple((points + step).T) for step in product((-1, 0, 1), repeat=3)]
    return {
        name: scan[tuple(points.T)] - np.median([scan[place] for place in around], axis=0)
        for name, scan in coarse.items()
    }


def _brightness(detail: Floats, percent: float) -> float:
    """Above 0 where the strongest fine detail is bright, and below where it is dark."""
    if not len(detail):
        return 0.0
    dark, bright = np.abs(np.percentile(detail, [percent, 100 - percent])) + 1e-6
    return float(np.log(bright / dark))


def _correlation(first: Floats, second: Floats) -> float:
    """Of ordinary tissue and fluid: the tumour's extremes are cut off."""
    pair = np.stack([first.ravel()[::19], second.ravel()[::19]]).clip(-2, 1)
    return float(np.corrcoef(pair[:, np.isfinite(pair).all(axis=0)])[0, 1])
