"""Dice of `segment` against BraTS' expert masks: `segmentation_accuracy.py [PART ...]`.

The parts are boxes, network and robustness. Set RADSTUDY_WEIGHTS, or the weights are downloaded.
"""

import sys
import time

import numpy as np
import pandas as pd
from harness import data_folder
from scipy.spatial.transform import Rotation

import radstudy
from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.images.read import read_image
from radstudy.imaging.images.resample import resample
from radstudy.imaging.segmentation.automatic import draft_automatically

BOXES = 3  # for each case, each side widened by 2 to 6 mm at random
REGIONS = {"whole": (1, 2, 4), "core": (1, 4), "enhancing": (4,)}
SUMMARY = ["mean", "median", "min", "max"]


def dice(first, second):
    return 2 * np.count_nonzero(first & second) / (first.sum() + second.sum())


def ellipsoid(shape, first, last):
    axes = np.ix_(*(np.arange(size) for size in shape))
    middle, half = (first + last) / 2, (last - first + 1) / 2
    return sum(((a - m) / h) ** 2 for a, m, h in zip(axes, middle, half, strict=True)) <= 1


def scores(folder, rng):
    scan, flair, expert = (
        folder / f"{folder.name}_{name}.nii.gz" for name in ("t1ce", "flair", "seg")
    )
    expert = read_image(expert).voxels
    core = np.isin(expert, (1, 4))
    voxels = np.argwhere(core)
    for _ in range(BOXES):
        first = np.maximum(voxels.min(axis=0) - rng.integers(2, 7, 3), 0)
        last = np.minimum(voxels.max(axis=0) + rng.integers(2, 7, 3), np.array(core.shape) - 1)
        box = [*first[::-1], *last[::-1]]
        started = time.process_time()
        graph = radstudy.segment(scan, box).voxels
        seconds = time.process_time() - started
        yield {
            "core, graph": dice(graph > 0, core),
            "core, threshold": dice(
                radstudy.segment(scan, box, method="threshold").voxels > 0, core
            ),
            "core, ellipsoid": dice(ellipsoid(core.shape, first, last), core),
            "enhancing, graph": dice(graph == 4, expert == 4),
            "whole, with FLAIR": dice(
                radstudy.segment(scan, box, flair=flair).voxels > 0, expert > 0
            ),
            "CPU seconds, graph": seconds,
        }


def boxes(folders):
    rng = np.random.default_rng(0)
    for half, cases in (("tuning", folders[::2]), ("held-out", folders[1::2])):
        table = pd.DataFrame([pd.DataFrame(scores(case, rng)).mean() for case in cases])
        print(f"\n{half} half\n{table.agg(SUMMARY).T.round(3)}")


def read_case(folder):
    names = ("t1ce", "flair", "seg")
    return {name: read_image(folder / f"{folder.name}_{name}.nii.gz") for name in names}


def drafted(case, views, change=lambda scan: scan):
    """The Dice of each region on the expert's own grid, and the draft's checks."""
    draft = draft_automatically({name: change(case[name]) for name in ("t1ce", "flair")}, views)
    found, expert = resample(draft.labels, case["seg"].grid, "nearest"), case["seg"].voxels
    row = {name: dice(np.isin(found, own), np.isin(expert, own)) for name, own in REGIONS.items()}
    return row | draft.record.checks | {"doubtful": bool(draft.record.doubts)}


def network(folders):
    """From T1ce and FLAIR alone. The network was trained on all of these cases."""
    for views in (3, 1):
        table = pd.DataFrame({one.name: drafted(read_case(one), views) for one in folders}).T
        table = table.astype(float).sort_values("whole")
        print(f"\n{views} view(s)\n{table.round(3).to_string()}")
        print(table[list(REGIONS)].agg(SUMMARY).round(3), flush=True)


def thick_slices(scan):
    """Means of five slices."""
    count = scan.grid.shape[0] // 5
    to_thin = np.diag([5.0, 1, 1, 1])
    to_thin[0, 3] = 2
    voxels = scan.voxels[: 5 * count].reshape(count, 5, *scan.grid.shape[1:]).mean(axis=1)
    return Image(voxels, Grid(voxels.shape, scan.grid.affine @ to_thin))


def tilted(scan):
    """Sliced at 15 degrees to the head, about its left-right axis, with room to spare."""
    turn, centre = np.eye(4), scan.grid.centre
    turn[:3, :3] = Rotation.from_euler("x", 15, degrees=True).as_matrix()
    turn[:3, 3] = centre - turn[:3, :3] @ centre
    grid = scan.grid.crop(np.s_[-20:175, 0:240, 0:240])
    grid = Grid(grid.shape, turn @ grid.affine)
    padded = Image(np.pad(scan.voxels, 1), scan.grid.crop(np.s_[-1:156, -1:241, -1:241]))
    brain = resample(padded, grid, "nearest") > 0
    return Image(resample(padded, grid, "linear") * brain, grid)


def robustness(folders):
    changes = {"as it is": lambda scan: scan, "5 mm slices": thick_slices, "tilted": tilted}
    rows = {
        (name, one.name): drafted(read_case(one), 3, change)
        for one in folders[1::5]
        for name, change in changes.items()
    }
    table = pd.DataFrame(rows).T[list(REGIONS)].astype(float)
    print(f"\n{table.round(3)}\n{table.groupby(level=0).mean().round(3)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (boxes, network, robustness)}
    cases = sorted(path for path in (data_folder() / "data/brats").iterdir() if path.is_dir())
    for name in sys.argv[1:] or parts:
        parts[name](cases)
