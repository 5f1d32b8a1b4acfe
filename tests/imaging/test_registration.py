"""Known motions and planted bias fields."""

import numpy as np
import pytest
from heads import (
    BRAIN,
    CENTRE,
    CORE,
    GRID,
    TUMOUR,
    after_motion,
    error_in_brain,
    head,
    random_motion,
    smooth_fields,
)

from radstudy import RadstudyError
from radstudy.imaging.images.grid import Image, mapped
from radstudy.imaging.images.read import read_image
from radstudy.imaging.preprocess.bias import fit_bias
from radstudy.imaging.preprocess.prepare import prepare
from radstudy.imaging.preprocess.register import moved, register
from radstudy.imaging.preprocess.settings import PreprocessSettings

T1, T2, MASK = head("t1"), head("t2"), Image(CORE, GRID)
MOTION = random_motion(np.random.default_rng(0), GRID, millimetres=8)


def prepared(images, mask=MASK, drawn_on=None, atlas=None, **settings):
    support = {} if atlas is None else {"atlas": atlas}
    settings |= {"atlas": "atlas.nii.gz"} if support else {}
    return prepare(images, {"core": mask}, support, PreprocessSettings(**settings), drawn_on)


def centroid(region):
    return mapped(region.grid.affine, np.argwhere(region.voxels)).mean(axis=0)


def brats(shared, case, sequence):
    return read_image(next(shared.glob(f"data/brats/*{case}*/*_{sequence}.nii.gz")))


@pytest.mark.parametrize(("case", "sequence"), [("ABM", "t2"), ("AQO", "flair"), ("ASA", "flair")])
def test_known_motions_are_recovered_within_a_third_of_a_millimetre(shared, case, sequence):
    fixed = brats(shared, case, "t1ce")
    motion = random_motion(np.random.default_rng(list(case.encode())), fixed.grid)
    found = register(fixed, after_motion(brats(shared, case, sequence), motion))
    assert error_in_brain(found.motion @ motion, fixed) < 0.3


def test_every_run_gives_the_same_motion():
    first, second = (register(T1, after_motion(T2, MOTION)).motion for _ in range(2))
    assert np.array_equal(first, second)
    assert error_in_brain(first @ MOTION, T1) < 0.3


@pytest.mark.parametrize("skulls", [(True, True), (True, False), (False, True)])
def test_heads_register_from_far_apart_with_or_without_their_skulls(skulls):
    far = random_motion(np.random.default_rng(1), GRID, degrees=20, millimetres=150)
    found = register(head("t1", skulls[0]), moved(head("t2", skulls[1]), far))
    assert error_in_brain(found.motion @ far, T1) < 0.5


def test_registered_scans_are_left_exactly_as_they_are():
    case = prepared({"t1": T1, "t2": T2}, register="t1", bias_correction="registration-only")
    assert case.images["t2"].voxels is T2.voxels
    assert np.array_equal(case.images["t2"].grid.affine, GRID.affine)
    assert not case.notes


def test_one_brain_mask_does_not_hide_a_motion():
    motion = random_motion(np.random.default_rng(2), GRID, degrees=3, millimetres=3)
    cut_alike = Image(after_motion(head("t2", skull=True), motion).voxels * BRAIN, GRID)
    case = prepared({"t1": T1, "t2": cut_alike}, register="t1")
    assert error_in_brain(case.motions["t2"] @ motion, T1) < 0.5


def test_a_mask_follows_its_scan_into_the_atlas_and_nothing_is_interpolated():
    lying = random_motion(np.random.default_rng(3), GRID, degrees=15, millimetres=40)
    images = {"t1": moved(T1, lying), "t2": moved(T2, MOTION)}
    case = prepared(images, moved(MASK, MOTION), atlas=T1)
    assert case.images["t2"].voxels is T2.voxels
    assert case.regions["core"].voxels is CORE
    assert np.linalg.norm(centroid(case.regions["core"]) - centroid(MASK)) < 0.3
    left, posterior, superior = TUMOUR - CENTRE
    expected = [left, posterior, superior, abs(left), 1]
    assert list(case.position(case.regions["core"]).values()) == pytest.approx(expected, abs=0.5)


def test_a_mask_in_the_atlas_stays_there():
    case = prepared({"t2": moved(T2, MOTION)}, drawn_on="atlas", atlas=T1)
    assert case.regions["core"] is MASK
    assert error_in_brain(case.motions["t2"] @ MOTION, T1) < 0.3


def test_a_mask_that_could_follow_either_scan_is_refused():
    images = {"t2": T2, "t1ce": after_motion(T1, MOTION)}
    with pytest.raises(RadstudyError, match=r"Say which with mask\.drawn_on"):
        prepared(images, register="t2")


def test_a_failed_registration_is_refused():
    noise = np.random.default_rng(0).integers(300, 900, GRID.shape) * BRAIN
    with pytest.raises(RadstudyError, match="t2: its registration to t1 failed"):
        prepared({"t1": T1, "t2": Image(noise, GRID)}, register="t1")


def test_another_patients_scan_is_doubtful(shared):
    images = {"t1ce": brats(shared, "AQO", "t1ce"), "flair": brats(shared, "ABM", "flair")}
    core = Image(brats(shared, "AQO", "seg").voxels == 4, images["t1ce"].grid)
    case = prepared(images, core, "t1ce", register="t1ce", normalize="none")
    assert case.checks[0].doubtful
    assert "registration to t1ce of flair is doubtful" in case.notes[0]


@pytest.mark.parametrize("field", smooth_fields(GRID.shape), ids=["polynomial", "bump"])
def test_n4_restores_a_phantom_and_keeps_its_tumour(field):
    case = prepared({"t1": Image(T1.voxels * np.exp(field), GRID)}, bias_correction=True)
    left = np.log(case.images["t1"].voxels[BRAIN] / T1.voxels[BRAIN])
    assert left.std() < 0.2 * field[BRAIN].std()
    assert abs(left[CORE[BRAIN]].mean() - left.mean()) < 0.03


def test_n4_finds_a_field_planted_in_a_real_scan(shared):
    scan = brats(shared, "AQO", "flair")
    brain = scan.voxels > 0
    own = fit_bias(scan).on(scan.grid).voxels
    for field in smooth_fields(brain.shape):
        found = fit_bias(Image(scan.voxels * np.exp(field), scan.grid)).on(scan.grid).voxels
        assert (np.log(found / own) - field)[brain].std() < 0.2 * field[brain].std()


def test_n4_refuses_z_scores_and_spares_maps():
    with pytest.raises(RadstudyError, match="already normalised"):
        prepared({"t1": Image((T1.voxels - 500.5) * BRAIN, GRID)}, bias_correction=True)
    assert prepared({"adc": T2}, bias_correction=True).images["adc"] is T2
