"""How well known motions and planted bias fields are found in the scans of BraTS."""

import sys
from pathlib import Path

import numpy as np
from harness import data_folder

from radstudy.imaging.images.grid import Image
from radstudy.imaging.images.read import read_image
from radstudy.imaging.preprocess.bias import fit_bias
from radstudy.imaging.preprocess.register import register

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from heads import after_motion, error_in_brain, random_motion, smooth_fields


def shares_removed(scan):
    """Of each planted field, beyond what N4 finds in the scan as it is."""
    brain, own = scan.voxels > 0, fit_bias(scan).on(scan.grid).voxels
    for field in smooth_fields(brain.shape):
        found = fit_bias(Image(scan.voxels * np.exp(field), scan.grid)).on(scan.grid).voxels
        yield 1 - (np.log(found / own) - field)[brain].std() / field[brain].std()


def main():
    rng, errors, shares = np.random.default_rng(5), [], []
    for number, path in enumerate(sorted(data_folder().glob("data/brats/*/*_t1ce.nii.gz"))):
        fixed, flair = (
            read_image(path.with_name(path.name.replace("t1ce", name)))
            for name in ("t1ce", "flair")
        )
        motion = random_motion(rng, fixed.grid)
        found = register(fixed, after_motion(flair, motion))
        errors.append(error_in_brain(found.motion @ motion, fixed))
        if number % 6 == 1:
            shares += shares_removed(flair)
    for name, values in (("Registration error, mm", errors), ("Share of bias removed", shares)):
        print(f"{name}: mean {np.mean(values):.2f}, all {np.sort(values).round(2)}")


if __name__ == "__main__":
    main()
