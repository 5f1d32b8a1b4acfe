"""Raw scans through whole studies: saving, caching, locking, and the real brain extractor."""

from importlib.util import find_spec
from zipfile import ZipFile

import numpy as np
import pytest
from builders import write_study
from heads import BRAIN, CORE, GRID, head, random_motion

import radstudy
from radstudy import RadstudyError
from radstudy.imaging.images.grid import Image
from radstudy.imaging.images.nifti import write_nifti
from radstudy.imaging.images.read import read_image
from radstudy.imaging.preprocess import register
from radstudy.imaging.preprocess.register import moved


@pytest.fixture
def sections(tmp_path):
    """One unstripped case, with each sequence at a place of its own."""
    rng = np.random.default_rng(0)
    lying, later = random_motion(rng, GRID), random_motion(rng, GRID)
    for name, image in {
        "a_t1": moved(head("t1", skull=True), lying),
        "a_t2": moved(head("t2", skull=True), later),
        "a_seg": moved(Image(CORE, GRID), later),
        "brain": moved(Image(BRAIN, GRID), lying),
        "atlas": head("t1"),
    }.items():
        write_nifti(image, tmp_path / f"{name}.nii.gz")
    (tmp_path / "cases.csv").write_text("id\na\n")
    return {
        "cohort": {"table": "cases.csv", "id": "id"},
        "images": {"t1": "{id}_t1.nii.gz", "t2": "{id}_t2.nii.gz"},
        "mask": {"path": "{id}_seg.nii.gz", "drawn_on": "t2"},
        "preprocess": {"atlas": "atlas.nii.gz", "brain_mask": "brain.nii.gz", "spacing": 2.0},
    }


def test_saved_scans_are_what_is_measured_and_nothing_is_registered_twice(
    tmp_path, sections, monkeypatch
):
    study = write_study(tmp_path / "study.toml", **sections)
    checks = radstudy.preprocess(study, tmp_path / "out", jobs=1)
    assert len(checks) == 5
    assert not checks["doubtful"].any()
    scan, region = (
        read_image(tmp_path / f"out/a/{n}.nii.gz") for n in ("t2_prepared", "tumour_region")
    )
    assert np.count_nonzero(region.voxels != CORE) < 0.1 * CORE.sum()

    monkeypatch.delattr(register, "_Pair")
    write_study(study, **sections, features={"bins": 16})
    features = radstudy.extract(study, jobs=1).iloc[0]
    assert features["t2_tumour_stat_mean"] == pytest.approx(
        scan.voxels[region.voxels > 0].mean(), 1e-5
    )
    assert features["tumour_position_left"] == pytest.approx(24, abs=0.5)


def test_saving_never_replaces_an_input(tmp_path, sections):
    (tmp_path / "a").mkdir()
    own = (tmp_path / "brain.nii.gz").rename(tmp_path / "a/brain.nii.gz")
    before = own.read_bytes()
    sections["preprocess"] = {"brain_mask": "{id}/brain.nii.gz", "spacing": False}
    with pytest.raises(RadstudyError, match="would overwrite"):
        radstudy.preprocess(write_study(tmp_path / "study.toml", **sections), tmp_path, jobs=1)
    assert own.read_bytes() == before


def test_a_locked_model_knows_its_atlas_by_content(tmp_path):
    atlas, rng = head(), np.random.default_rng(0)
    write_nifti(atlas, tmp_path / "secret-place.nii.gz")
    write_nifti(Image(CORE, GRID), tmp_path / "mask.nii")
    for case in range(20):
        noise = rng.integers(0, 30 + 30 * (case % 2), GRID.shape, np.int16)
        write_nifti(Image(atlas.voxels + noise * BRAIN, GRID), tmp_path / f"{case}.nii")
    (tmp_path / "cases.csv").write_text(
        "id,kind\n" + "".join(f"{n},{'ab'[n % 3 > 0]}\n" for n in range(20))
    )
    sections = {
        "cohort": {"table": "cases.csv", "id": "id"},
        "outcome": {"label": {"column": "kind", "positive": "a"}},
        "images": {"t1": "{id}.nii"},
        "mask": {"path": "mask.nii", "drawn_on": "atlas"},
        "validation": {"repeats": 1, "folds": 3},
    }
    study = tmp_path / "study.toml"
    write_study(study, **sections, preprocess={"atlas": "secret-place.nii.gz"})
    radstudy.run(study, tmp_path / "out", jobs=1)
    model = tmp_path / "out/model.radstudy"
    with ZipFile(model) as archive:
        assert not any(b"secret-place" in archive.read(name) for name in archive.namelist())
    expected = radstudy.predict(model, study, jobs=1)["score"]

    write_nifti(atlas, tmp_path / "copy.nii")
    write_study(study, **sections, preprocess={"atlas": "copy.nii"})
    assert radstudy.predict(model, study, jobs=1)["score"].equals(expected)
    write_study(study, **sections, preprocess={"atlas": "0.nii"})
    with pytest.raises(RadstudyError, match="not the atlas that the model was made with"):
        radstudy.predict(model, study, jobs=1)
    del sections["mask"]["drawn_on"]
    with pytest.raises(RadstudyError, match="Name your copy"):
        radstudy.predict(model, write_study(study, **sections), jobs=1)


@pytest.mark.skipif(find_spec("deepbet") is None, reason="needs the extra [brain]")
def test_a_real_head_goes_from_raw_files_into_the_atlas(tmp_path, shared):
    raw = shared / "data/raw_head"
    (tmp_path / "cases.csv").write_text("id\nTCGA-FG-6692\n")
    study = write_study(
        tmp_path / "study.toml",
        cohort={"table": "cases.csv", "id": "id"},
        images={name: f"{raw}/{{id}}_{name}.nii.gz" for name in ("t1ce", "flair")},
        mask={
            "path": f"{raw}/preprocessed/{{id}}_seg.nii.gz",
            "regions": {"whole": [1, 2, 4]},
            "drawn_on": "atlas",
        },
        preprocess={
            "atlas": str(shared / "data/atlas/sri24_spgr_t1.nii.gz"),
            "brain_mask": "deepbet",
        },
    )
    assert not radstudy.preprocess(study, tmp_path / "out", jobs=1)["doubtful"].any()
    ours = read_image(tmp_path / "out/TCGA-FG-6692/brain.nii.gz").voxels[:, ::-1] > 0
    theirs = read_image(raw / "preprocessed/TCGA-FG-6692_t1ce.nii.gz").voxels != 0
    assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) > 0.93
    features = radstudy.extract(study, jobs=1).iloc[0]
    assert features["flair_whole_stat_mean"] > 1  # the mask lies on the bright lesion
    assert features["whole_position_share_left"] == 0
