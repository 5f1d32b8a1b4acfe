"""Feature extraction against pictologics, PyRadiomics and MIRP, on BraTS cases.

pictologics merges the texture directions, so radstudy does too. Its first run compiles for
several minutes.
"""

import json
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import tomli_w
from harness import ask_peer, cpu_seconds, data_folder, print_ratio, python_peer

import radstudy
from radstudy.imaging.images.grid import bounding_box
from radstudy.imaging.images.read import read_image

BRATS = data_folder() / "data/brats"
PEER_SCRIPT = Path(__file__).with_name("extraction_peer.py")
SEQUENCES, LABELS = ("t1", "t1ce", "t2", "flair"), [1, 2, 4]
PATIENTS = ["Brats18_CBICA_ABM_1", "Brats18_TCIA01_201_1"]  # which have all four sequences
REGIONS = {  # the case, its labels, and the target ratio
    "small": ("Brats18_CBICA_AVG_1", [1], 1),
    "medium": ("Brats18_TCIA01_499_1", [4], 2),
    "large": ("Brats18_CBICA_ASA_1", [1, 2, 4], 2),
}
ALL_174 = {"aggregation": "3D_comb"}
QUICK_170 = ALL_174 | {"exclude": ["morph_moran_i", "morph_geary_c", "loc_*"]}
SIGMAS = [1.0, 2.0, 3.0]
PERTURBATIONS = {"rotations": [-4.0, -2.0, 0.0, 2.0, 4.0], "volume_changes": [-0.2, -0.1, 0.1, 0.2]}


def scan(case, part):
    return BRATS / case / f"{case}_{part}.nii.gz"


def stored_region(name, folder):
    """A region with a margin of 16 voxels, as arrays that every tool can load."""
    case, labels, _ = REGIONS[name]
    image, mask = (read_image(scan(case, part)).voxels for part in ("t1ce", "seg"))
    mask = np.isin(mask, labels)
    box = tuple(slice(max(part.start - 16, 0), part.stop + 16) for part in bounding_box(mask))
    np.savez(folder / name, image=image[box], mask=mask[box])
    return str(folder / f"{name}.npz")


def our_seconds(arrays, repeats, **settings):
    stored = np.load(arrays)
    image, mask = stored["image"].astype(float), stored["mask"].astype(np.uint8)
    return cpu_seconds(lambda: radstudy.extract(image, mask, spacing=1, **settings), repeats)


def their_seconds(python, function, repeats, **arguments):
    job = {"function": function, "repeats": repeats, **arguments}
    return ask_peer(python, PEER_SCRIPT, json.dumps(job), PICTOLOGICS_DISABLE_WARMUP="1")


def study_file(folder, cases, sequences, **sections):
    (folder / "cases.csv").write_text("\n".join(["id", *cases]))
    study = {
        "cohort": {"table": "cases.csv", "id": "id"},
        "images": {name: str(scan("{id}", name)) for name in sequences},
        "mask": {"path": str(scan("{id}", "seg")), "regions": {f"label{n}": [n] for n in LABELS}},
    }
    (folder / "study.toml").write_text(tomli_w.dumps(study | sections))
    return folder / "study.toml"


def in_memory(pictologics, mirp, folder):
    for name, (_, _, target) in REGIONS.items():
        arrays = stored_region(name, folder)
        job = f"170 features in memory, {np.load(arrays)['mask'].sum():,} voxels"
        theirs = their_seconds(pictologics, "pictologics_in_memory", 100, arrays=arrays)
        print_ratio(job, "pictologics", theirs, our_seconds(arrays, 100, **QUICK_170), target)

    arrays = stored_region("medium", folder)
    filters = [{"type": "log", "sigma_mm": sigma, "boundary": "mirror"} for sigma in SIGMAS]
    filters += [
        {
            "type": "wavelet",
            "wavelet": "coif1",
            "decomposition": "".join(band),
            "boundary": "mirror",
        }
        for band in product("LH", repeat=3)
    ]
    theirs = their_seconds(pictologics, "pictologics_in_memory", 5, arrays=arrays, filters=filters)
    ours = our_seconds(
        arrays, 5, filters=[{"name": "log", "sigma": SIGMAS}, "wavelet"], **QUICK_170
    )
    print_ratio(
        "Original, 3 LoG and 8 wavelet images, 26,000 voxels", "pictologics", theirs, ours, 2
    )

    theirs = their_seconds(mirp, "mirp_perturbed", 1, arrays=arrays, **PERTURBATIONS)
    ours = our_seconds(arrays, 3, exclude=["morph_*", "loc_*"], perturbations=PERTURBATIONS)
    print_ratio("20 perturbations without shape, 26,000 voxels", "MIRP", theirs, ours, 100)


def from_files(pictologics, pyradiomics, folder):
    patients = [
        ([str(scan(case, name)) for name in SEQUENCES], str(scan(case, "seg"))) for case in PATIENTS
    ]
    for count, features, peer, python, repeats, target, arguments in (
        (170, QUICK_170, "pictologics", pictologics, 2, 4, {"everything": False}),
        (174, ALL_174, "pictologics", pictologics, 2, 4, {"everything": True}),
        (107, {"convention": "pyradiomics"}, "PyRadiomics", pyradiomics, 1, 40, {}),
    ):
        function = f"{peer.lower()}_patients"
        theirs = their_seconds(
            python, function, repeats, patients=patients, labels=LABELS, **arguments
        )
        as_it_is = {"spacing": False, "normalize": "none"}
        study = study_file(folder, PATIENTS, SEQUENCES, preprocess=as_it_is, features=features)
        ours = cpu_seconds(lambda study=study: radstudy.extract(study, jobs=1, cache=False), 5)
        job = f"One patient from .nii.gz, 4 sequences x 3 regions x {count} features"
        print_ratio(job, peer, theirs / len(PATIENTS), ours / len(PATIENTS), target)


def wall_seconds(work, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def whole_jobs(folder):
    cases = sorted(path.name for path in BRATS.iterdir() if path.is_dir())
    study = study_file(folder, cases, ("t1ce", "flair"))
    one, two = (
        wall_seconds(lambda jobs=jobs: radstudy.extract(study, jobs=jobs, cache=False), 2)
        for jobs in (1, 2)
    )
    print_ratio(f"Features of {len(cases)} patients, two workers", "one worker", one, two, 1.8)

    files = [scan(PATIENTS[0], part) for part in ("t1ce", "seg")]
    command = [sys.executable, "-m", "radstudy", "extract", *files, "--labels", "1,4"]
    command += ["-o", folder / "features.csv"]
    ours = wall_seconds(lambda: subprocess.run(command, check=True, capture_output=True), 3)
    print_ratio("One-image `extract` as a whole process", "the limit", 1.5, ours, 1)


if __name__ == "__main__":
    pictologics = python_peer("pictologics", "3.12", "pictologics==0.9.0")
    mirp = python_peer("mirp", "3.12", "mirp==2.7.0")
    pyradiomics = python_peer(
        "pyradiomics", "3.9", "pyradiomics==3.1.0", "numpy<2", "scipy", "trimesh"
    )
    with tempfile.TemporaryDirectory() as temporary:
        in_memory(pictologics, mirp, Path(temporary))
        from_files(pictologics, pyradiomics, Path(temporary))
        whole_jobs(Path(temporary))
