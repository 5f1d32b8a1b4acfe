"""Rigid registration against ANTs' default, on one pair with a known motion (ANTs is slow)."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import ask_peer, cpu_seconds, data_folder, print_ratio, python_peer

from radstudy.imaging.images.nifti import write_nifti
from radstudy.imaging.images.read import read_image
from radstudy.imaging.preprocess.register import register

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from heads import after_motion, error_in_brain, random_motion

ANTS = """
import json, sys, time
import ants
fixed, moving = (ants.image_read(path) for path in sys.argv[1:3])
started = time.process_time()
found = ants.registration(fixed, moving, "Rigid", outprefix=sys.argv[3])
seconds = time.process_time() - started
transform = ants.read_transform(found["fwdtransforms"][0])
points = [transform.apply_to_point(p) for p in ((1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0))]
print(json.dumps({"seconds": seconds, "points": points}))
"""


def main():
    case = data_folder() / "data/brats/Brats18_CBICA_AQO_1/Brats18_CBICA_AQO_1"
    fixed, other = (read_image(Path(f"{case}_{name}.nii.gz")) for name in ("t1ce", "t2"))
    motion = random_motion(np.random.default_rng(7), fixed.grid)
    moving = after_motion(other, motion)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("fixed.nii", "moving.nii", "found")]
        write_nifti(fixed, files[0])
        write_nifti(moving, files[1])
        ants = ask_peer(python_peer("ants", "3.12", "antspyx"), "-c", ANTS, *files)
    points = np.array(ants["points"])
    backwards = np.eye(4)
    backwards[:3] = np.vstack([points[:3] - points[3], points[3]]).T
    theirs = error_in_brain(np.linalg.solve(backwards, motion), fixed)
    ours = error_in_brain(register(fixed, moving).motion @ motion, fixed)
    job = f"Rigid registration, one 1 mm pair (error {ours:.2f} mm; the peer's {theirs:.2f} mm)"
    print_ratio(job, "ANTs", ants["seconds"], cpu_seconds(lambda: register(fixed, moving)), 10)


if __name__ == "__main__":
    main()
