"""Which voxels are the brain, and the scales that come from them."""

import numpy as np
import pytest
from heads import BRAIN, CENTRE, CORE, GRID, distance_from, head

from radstudy import RadstudyError
from radstudy.imaging.images.grid import Image, bounding_box
from radstudy.imaging.images.read import read_image
from radstudy.imaging.preprocess.prepare import prepare
from radstudy.imaging.preprocess.settings import PreprocessSettings
from radstudy.imaging.preprocess.stripped import is_stripped

REGIONS = {"core": Image(CORE, GRID)}
STRIPPED, WHOLE = head(), head(skull=True)


def prepared(scan, brain=None, lesions=None, **settings):
    support = {} if brain is None else {"brain_mask": Image(brain, GRID)}
    settings |= {"brain_mask": "brain.nii.gz"} if support else {}
    return prepare({"t1": scan}, REGIONS, support, PreprocessSettings(**settings), None, lesions)


def normalised(scan, **settings):
    case = prepared(scan, **settings)
    return case.scales["t1"].apply(case.images["t1"].voxels.astype(float))


def z_scores(scan, where):
    voxels = scan.voxels.astype(float)
    return (voxels - voxels[where].mean()) / voxels[where].std()


def variants(scan):
    """As it is, z-scored, and as a slab, each with its flat background."""
    filled = scan.voxels != 0
    scored = Image(np.where(filled, z_scores(scan, filled), 0), scan.grid)
    slices, rows, columns = scan.grid.shape
    thickness = round(20 / scan.grid.spacing[0])
    slab = np.s_[int(0.55 * slices) : int(0.55 * slices) + thickness, 0:rows, 0:columns]
    return [scan, scored, scan.crop(slab), scored.crop(slab), scan.crop(bounding_box(filled))]


@pytest.mark.parametrize("background", [0, -3.5, np.nan])
def test_z_scores_ignore_the_scale_and_the_background(background):
    scan = Image(np.where(BRAIN, 0.01 * STRIPPED.voxels + 1e6, background), GRID)
    np.testing.assert_allclose(normalised(scan)[BRAIN], z_scores(STRIPPED, BRAIN)[BRAIN], atol=1e-6)


def test_every_lesion_is_left_out_and_the_limit_holds():
    lesions = CORE | (distance_from(CENTRE - 25) < 10)
    found = normalised(STRIPPED, lesions=Image(lesions, GRID), without_lesions=True, limit_sd=3)
    expected = z_scores(STRIPPED, BRAIN & ~lesions)
    assert expected.max() > 3
    np.testing.assert_allclose(found, expected.clip(-3, 3), atol=1e-9)


def test_scaling_to_255_is_not_set_by_the_scalp():
    np.testing.assert_allclose(
        normalised(STRIPPED, normalize="0-255"), 255.0 * STRIPPED.voxels / STRIPPED.voxels.max()
    )
    fat = Image(np.where(BRAIN, WHOLE.voxels, 3 * WHOLE.voxels), GRID)
    assert normalised(fat, brain=BRAIN, normalize="0-255")[BRAIN].max() == pytest.approx(255)


def test_a_tumour_that_the_brain_mask_cut_is_put_back():
    case = prepared(WHOLE, brain=BRAIN & ~CORE)
    assert np.array_equal(case.brain.voxels, BRAIN)
    assert case.scales["t1"].centre == pytest.approx(WHOLE.voxels[BRAIN].mean())


def test_stripped_and_whole_heads_cannot_share_a_setting():
    with pytest.raises(RadstudyError, match=r"t1: it is not skull-stripped.*deepbet.*HD-BET"):
        prepared(WHOLE)
    with pytest.raises(RadstudyError, match="it is skull-stripped"):
        prepared(STRIPPED, brain_mask="whole-image")
    np.testing.assert_allclose(normalised(WHOLE, brain_mask="whole-image"), z_scores(WHOLE, ...))


def test_a_brain_mask_from_elsewhere_is_refused():
    with pytest.raises(RadstudyError, match="of the brain mask lies outside t1"):
        prepared(STRIPPED, brain=np.roll(BRAIN, 30, axis=1))


def test_a_slab_and_a_stripped_away_tumour_are_doubtful():
    slab = STRIPPED.crop(np.s_[28:52, 0:100, 0:88])
    cut = Image(STRIPPED.voxels * ~(CORE & (np.arange(88) > 58)), GRID)
    assert [prepared(scan).checks[0].doubtful for scan in (STRIPPED, slab, cut)] == [0, 1, 1]


def test_a_crop_round_the_tumour_is_no_brain():
    assert not is_stripped(STRIPPED.crop(np.s_[28:52, 25:55, 45:88]))


def test_real_brains_are_told_from_real_heads(shared):
    from scipy.ndimage import binary_closing, binary_fill_holes

    for path in sorted(shared.glob("data/brats/*ABM*/*"))[::2]:
        assert all(map(is_stripped, variants(read_image(path)))), path.name
    for path in shared.glob("data/raw_head/*.nii.gz"):
        scan = read_image(path)
        outline = [binary_fill_holes(binary_closing(s > 90, iterations=3)) for s in scan.voxels]
        for air_removed in (np.array(outline), scan.voxels > 60):
            zero_filled = Image(scan.voxels * air_removed, scan.grid)
            assert not any(map(is_stripped, variants(zero_filled))), path.name
