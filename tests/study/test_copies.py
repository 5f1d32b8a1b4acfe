"""One patient is on one side, at whatever intensity scale and in whatever form a copy is stored."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import write_study
from dicom_builders import placed, write_nifti
from scipy.ndimage import gaussian_filter

import radstudy
from radstudy import RadstudyError
from radstudy.cohort.near_copies import near_copies
from radstudy.cohort.table import Column, FeatureTable
from radstudy.imaging.extraction.marks import ScanMarks, shared_marks
from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.images.read import as_image
from radstudy.imaging.images.relief import first_views, reliefs
from radstudy.imaging.preprocess.settings import PreprocessSettings
from radstudy.runtime.cache import Cache, digest
from radstudy.runtime.workers import Workers
from radstudy.study.cases.training import training_cohort
from radstudy.study.file.schema import read_study
from radstudy.study.locked.fingerprints import fingerprints
from radstudy.study.locked.model import load_model, save_model

RADIUS = np.linalg.norm(np.indices((26, 28, 30)).T - (13, 14, 15), axis=-1).T
BRAIN, TUMOUR = RADIUS < 12, RADIUS < 5
GRID = Grid.upright(BRAIN.shape, 1.0)


def scan_of(seed, noise=40.0):
    """Every patient has the same brain, the same bright tumour and the same mask."""
    texture = gaussian_filter(np.random.default_rng(seed).normal(size=BRAIN.shape), 0.7)
    return BRAIN * (500 + 400 * TUMOUR + noise * texture / texture.std())


def as_bytes(voxels):
    return ((voxels - voxels.min()) / np.ptp(voxels) * 255).astype(np.uint8)


def groups(marks):
    holders = {}
    for case, held in marks.items():
        for mark in held:
            holders.setdefault(mark, set()).add(case)
    return {frozenset(cases) for cases in holders.values() if len(cases) > 1}


def tied(*cases):
    def marks(voxels, mask):
        grid = Grid.upright(voxels.shape, 1.0)
        return ScanMarks.of({"t1": Image(voxels, grid)}, Image(mask, grid), PreprocessSettings())

    return groups(shared_marks({n: marks(*case) for n, case in enumerate(cases)}))


SCALES = {
    "doubled": lambda v: 2 * v,
    "0-255": as_bytes,
    "windowed": lambda v: as_bytes(np.clip(v, 400, 950)),
    "z-scored in the brain": lambda v: np.where(v, (v - 520) / 90, 0).astype(np.float32),
    "z-scored whole": lambda v: (v - v.mean()) / v.std(),
    "gamma": lambda v: np.sqrt(v).astype(np.float16),
}
FORMS = {
    "as it is": lambda v, m: (v, m),
    "flipped and turned": lambda v, m: (v[::-1].transpose(2, 0, 1), m[::-1].transpose(2, 0, 1)),
    "cropped to the tumour": lambda v, m: (v[8:19, 8:20, 9:22], m[8:19, 8:20, 9:22]),
    "with another mask": lambda v, m: (v, RADIUS < 3),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("scale", SCALES)
def test_a_copy_is_tied_to_its_scan_alone(scale, form):
    copy = FORMS[form](SCALES[scale](scan_of(1)), TUMOUR)
    assert tied(*((scan_of(seed), TUMOUR) for seed in range(3)), copy) == {frozenset({1, 3})}


@pytest.mark.parametrize("noise", [0.5, 5, 40])
def test_patients_who_share_a_mask_and_an_anatomy_are_not_tied(noise):
    assert not tied(*((scan_of(seed, noise).round(), TUMOUR) for seed in range(60)))


def test_smooth_phantoms_are_nobodys():
    assert not tied(*((1 + np.exp(-RADIUS / size), size > RADIUS) for size in (6, 8, 11)))


def test_real_scans_are_tied_to_their_copies_alone(shared):
    cases = []
    for folder in sorted((shared / "data/brats").glob("Brats*"))[:4]:
        scan, mask = (as_image(next(folder.glob(f"*_{n}.nii.gz"))).voxels for n in ("t1ce", "seg"))
        cases.append((scan, mask > 0))
    assert tied(*cases, (as_bytes(cases[2][0]), cases[2][1])) == {frozenset({2, 4})}


def test_the_sampling_that_locked_models_rest_on_stays():
    voxels = 1 + np.arange(BRAIN.size).reshape(BRAIN.shape) ** 3 % 1009
    kept = first_views(reliefs(Image(voxels, GRID), Image(TUMOUR, GRID)))
    assert digest(kept.tobytes())[:16] == "4a29c29a7c8f3d2e"


def study_of(folder, scans):
    for case, voxels in enumerate(scans):
        write_nifti(folder / f"{case}.nii", voxels, placed("axial", (1, 1, 1)))
    write_nifti(folder / "mask.nii", TUMOUR.astype(np.uint8), placed("axial", (1, 1, 1)))
    sheet = pd.DataFrame({"id": range(len(scans)), "y": np.arange(len(scans)) % 2})
    sheet.to_csv(folder / "cases.csv", index=False)
    return write_study(
        folder / "study.toml",
        cohort={"table": "cases.csv", "id": "id"},
        outcome={"label": {"column": "y", "positive": 1}},
        images={"t1": "{id}.nii"},
        mask={"path": "mask.nii"},
        validation={"folds": 3, "repeats": 1},
    )


def test_copies_are_one_patient_in_check_and_in_training(tmp_path):
    scans = [scan_of(seed) for seed in range(22)]
    study = study_of(tmp_path, [*scans, 2 * scans[0], as_bytes(scans[1])])
    assert any("0 = 22, 1 = 23." in text for text in radstudy.check(study, jobs=1).warnings)
    patient = training_cohort(read_study(study), Workers(1), Cache()).data.patient
    assert len(set(patient)) == 22
    assert list(patient[-2:]) == list(patient[:2])


def test_validate_refuses_training_scans_saved_as_bytes(tmp_path):
    radstudy.run(study_of(tmp_path / "a", [scan_of(n) for n in range(24)]), tmp_path / "r", jobs=1)
    model = tmp_path / "r/model.radstudy"
    new = [*(scan_of(n) for n in range(30, 40)), as_bytes(scan_of(3))[::-1], scan_of(4)]
    new[10] = np.roll(new[10], 1, axis=0)  # flipped about the tumour's centre
    study = study_of(tmp_path / "b", new)
    with pytest.raises(RadstudyError, match=r"cases 10, 11: the model was trained on it"):
        radstudy.validate(model, study, tmp_path / "v", jobs=1)
    locked = load_model(model)  # as one of format 1, which has hashes only
    save_model(replace(locked, reliefs=locked.reliefs[:0]), older := tmp_path / "older.radstudy")
    with pytest.raises(RadstudyError, match=r"case 11: the model was trained on it"):
        radstudy.validate(older, study, tmp_path / "v", jobs=1)


NAMES = [*(f"original_shape_{n}" for n in range(14)), *(f"original_glcm_{n}" for n in range(60))]


def table_of(values):
    columns = tuple(Column(name, "table") for name in NAMES)
    return FeatureTable(tuple(map(str, range(len(values)))), columns, values)


@pytest.fixture
def values():
    return np.random.default_rng(0).lognormal(size=(40, len(NAMES)))


def test_rows_of_one_scan_are_tied(values):
    values[1, 14:] = [float(f"{value:.6g}") for value in values[0, 14:]]  # through a spreadsheet
    values[3, 14:] = values[2, 14:] * np.where(np.arange(60) < 15, 2, 1)  # a doubled scan
    values[5, :14] = values[4, :14]  # saved as 0-255, with the same mask
    assert groups(near_copies(table_of(values))) == {frozenset(pair) for pair in ("01", "23", "45")}


def test_a_standard_mask_and_imputed_values_tie_nobody(values):
    values[:3, :14] = values[0, :14]
    values[3:5, :14] = values[9, :14] + 1
    values[10:20, 14:60] = values[:, 14:60].mean(axis=0)
    assert not groups(near_copies(table_of(values)))


def test_a_model_of_tables_knows_its_cases_by_their_own_masks(values):
    rescaled = np.column_stack([values[:, :14], values[:, 14:] * 1.01])
    known = set().union(*fingerprints(table_of(values[:20]), None))
    seen = [bool(own & known) for own in fingerprints(table_of(rescaled), None)]
    assert seen == [True] * 20 + [False] * 20
