"""Dice of `segment` against the experts' masks, on the tuning and the held-out half of BraTS."""

import time

import numpy as np
import pandas as pd
from harness import data_folder

import radstudy
from radstudy.imaging.images.read import read_image

BOXES = 3  # for each case, each side widened by 2 to 6 mm at random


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


def main():
    folders = sorted(path for path in (data_folder() / "data/brats").iterdir() if path.is_dir())
    rng = np.random.default_rng(0)
    for half, cases in (("tuning", folders[::2]), ("held-out", folders[1::2])):
        table = pd.DataFrame([pd.DataFrame(scores(case, rng)).mean() for case in cases])
        print(f"\n{half} half\n{table.agg(['mean', 'median', 'min', 'max']).T.round(3)}")


if __name__ == "__main__":
    main()
