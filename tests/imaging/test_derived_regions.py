"""Rings, habitats by threshold, supervoxels and the agreement of outlines, on analytic shapes."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from radstudy.imaging.extraction.case import feature_columns, measure_regions
from radstudy.imaging.extraction.derived import Derivation
from radstudy.imaging.extraction.settings import HabitatSettings, ImageRecipe, MaskSettings
from radstudy.imaging.extraction.supervoxels import supervoxels_of
from radstudy.imaging.images.agreement import agreement
from radstudy.imaging.images.grid import Grid, Image, mapped
from radstudy.imaging.images.lesions import lesion_regions
from radstudy.imaging.images.read import read_image
from radstudy.imaging.images.resample import resample_mask
from radstudy.imaging.images.structures import label_map
from radstudy.imaging.images.surfaces import ring
from radstudy.imaging.preprocess.prepare import prepare
from radstudy.imaging.preprocess.stripped import shows_skull
from radstudy.runtime.errors import RadstudyError

RING = {"core": 1, "ring": {"around": "core", "mm": [0, 5]}}
VOLUME = "morph_vol_approx"


def _grid(spacing=(1, 1, 1), side=60, turn=(0, 0, 0), shear=0.0):
    """Its middle voxel lies at the origin."""
    shape = tuple(int(side / mm) | 1 for mm in spacing)
    affine = Grid.upright(shape, spacing).affine
    affine[1, 0] += shear * spacing[0]
    affine[:3, :3] = Rotation.from_euler("xyz", turn, degrees=True).as_matrix() @ affine[:3, :3]
    affine[:3, 3] = -Grid(shape, affine).centre
    return Grid(shape, affine)


def _points(grid):
    return mapped(grid.affine, np.moveaxis(np.indices(grid.shape), 0, -1))


def _distance(grid, centre=(0, 0, 0)):
    return np.linalg.norm(_points(grid) - centre, axis=-1)


def _shell(inner, outer):
    return 4 / 3 * np.pi * (outer**3 - inner**3)


def _noise(grid, seed=0):
    return np.random.default_rng(seed).normal(100, 10, grid.shape)


def _derive(grid, labels, regions, scans=None, habitats=None, support=None, **sections):
    scans = {"t1": _noise(grid)} if scans is None else scans
    sections["preprocess"] = {"normalize": "none"} | sections.get("preprocess", {})
    features = {"include": [VOLUME, "stat_mean", "stat_min", "stat_max"]}
    given = {"sequences": list(scans), "regions": regions, "features": features} | sections
    recipe = ImageRecipe.parse(given, "test").with_habitats(habitats)
    masks = {"mask": label_map(Image(labels.astype(np.uint8), grid))}
    found, lesions = lesion_regions(masks, recipe.stages, recipe.lesions, None)
    images = {n: s if isinstance(s, Image) else Image(s, grid) for n, s in scans.items()}
    return Derivation(
        prepare(images, found, support or {}, recipe.preprocess, None, lesions), recipe
    )


def _measure(derivation):
    names = [column.name for column in feature_columns(derivation.recipe)]
    measured = measure_regions(derivation)
    return dict(zip(names, measured.values, strict=True)), measured


@pytest.mark.parametrize("centre", [(0, 0, 0), (0.5, 0.5, 0.5), (0.3, 0.1, 0.8)])
@pytest.mark.parametrize("radius", [8, 10, 15])
def test_rings_round_a_ball_are_within_3_percent(radius, centre):
    grid = _grid(side=2 * radius + 24)
    ball = _distance(grid, centre) <= radius
    for start, stop in [(0, 2), (0, 3), (0, 5), (0, 10), (2, 5), (-3, 0)]:
        volume = ring(ball, grid, start, stop).sum()
        assert volume == pytest.approx(_shell(radius + start, radius + stop), rel=0.03)


@pytest.mark.parametrize(
    ("grid", "sections"),
    [
        (_grid(), {}),
        (_grid((2.5, 0.7, 0.7), turn=(20, -10, 35)), {}),
        (_grid((2, 0.8, 0.8), turn=(20, -10, 35)), {"preprocess": {"spacing": False}}),
    ],
)
def test_a_ring_is_measured_in_true_millimetres(grid, sections):
    values, _ = _measure(_derive(grid, _distance(grid) <= 14, RING, **sections))
    assert values[f"ring_{VOLUME}"] == pytest.approx(_shell(14, 19), rel=0.03)


def test_a_ring_on_a_sheared_grid():
    grid = _grid((1.5, 1, 1), shear=0.4)
    volume = 1.5 * ring(_distance(grid) <= 14, grid, 0, 5).sum()
    assert volume == pytest.approx(_shell(14, 19), rel=0.03)


@pytest.mark.parametrize("spacing", [False, 1.0])
def test_a_ring_under_pyradiomics_rules(spacing):
    grid = _grid((1.5, 0.9, 0.9))
    features = {"convention": "pyradiomics", "include": "shape_VoxelVolume"}
    case = _derive(
        grid, _distance(grid) <= 14, RING, features=features, preprocess={"spacing": spacing}
    )
    volume = _measure(case)[0]["ring_original_shape_VoxelVolume"]
    assert volume == pytest.approx(_shell(14, 19), rel=0.03)


def test_a_ring_on_a_flat_face_has_whole_layers_and_ignores_storage():
    grid, slab = _grid((2, 1, 0.5), side=20), np.zeros((11, 21, 41), bool)
    slab[:, :, :20] = True
    assert list(np.flatnonzero(ring(slab, grid, -1, 3)[5, 10])) == list(range(18, 26))
    blob = (_distance(grid, (1, 0, 0.4)) < 4) | (_distance(grid, (-2, 3, 0)) < 3)
    turned = Grid(grid.shape[::-1], grid.affine[:, [2, 1, 0, 3]] * [-1, 1, 1, 1])
    found = ring(blob.T[::-1], turned, 0, 3)
    np.testing.assert_array_equal(found[::-1].T, ring(blob, grid, 0, 3))


def test_a_ring_changes_no_other_feature_and_follows_a_perturbed_region():
    grid = _grid((2, 0.9, 0.9))
    features = {
        "include": [VOLUME, "stat_*"],
        "filters": "mean",
        "perturbations": {"volume_changes": [-0.2, 0.2], "rotations": [7], "noise": 1},
    }
    scan = {"t1": _noise(grid) + 1000 * (_distance(grid) <= 9)}
    (alone, first), (both, second) = (
        _measure(_derive(grid, _distance(grid) <= 12, regions, scan, features=features))
        for regions in ({"core": 1}, dict(reversed(RING.items())))
    )
    places = [list(both).index(name) for name in alone]
    np.testing.assert_array_equal(second.values[places], first.values)
    np.testing.assert_array_equal(second.perturbed[:, places], first.perturbed)
    assert next(iter(both)) == f"core_{VOLUME}"
    radii = 12 * np.cbrt([0.8, 1.2])
    volumes = second.perturbed[:, list(both).index(f"ring_{VOLUME}")]
    np.testing.assert_allclose(volumes, _shell(radii, radii + 5), rtol=0.08)
    assert volumes[0] < both[f"ring_{VOLUME}"] < volumes[1]


def test_regions_are_built_from_rings_and_partition_exactly():
    grid = _grid((3, 0.8, 0.8), turn=(10, 0, 20))
    labels = np.select([_distance(grid) <= 9, _distance(grid, (5, 0, 0)) <= 13], [1, 2])
    regions = {
        "clear": {"of": "near", "minus": 2},
        "near": {"around": "core", "mm": [0, 4]},
        "core": 1,
        "far": {"around": ["core"], "mm": [4, 8]},
        "all": ["core", "near", "far"],
        "wide": {"around": 1, "mm": [0, 8]},
        "again": {"around": "all", "mm": [-2, 0]},
    }
    case = _derive(grid, labels, regions)
    masks, values = case.frame.masks, _measure(case)[0]
    volume = {name: values[f"{name}_{VOLUME}"] for name in regions}
    assert volume["all"] == pytest.approx(volume["core"] + volume["near"] + volume["far"])
    assert volume["wide"] == pytest.approx(volume["near"] + volume["far"])
    assert 0.2 * volume["near"] < volume["clear"] < 0.6 * volume["near"]
    assert _distance(case.frame.grid)[masks["again"]].min() > 13


@pytest.mark.parametrize("how", ["stripped", "given", "ignored", "cropped"])
def test_a_ring_ends_at_the_brain_and_at_the_scan(how):
    grid = _grid(side=80)
    brain, core = _distance(grid) <= 34, _distance(grid, (24, 0, 0)) <= 8
    scan, sections, regions = _noise(grid) * brain, {}, RING
    scan[40, 50, 64] = 0  # a black voxel within the ring
    if how == "given":
        scan = _noise(grid)
        sections = {
            "preprocess": {"brain_mask": "b"},
            "support": {"brain_mask": Image(brain, grid)},
        }
    if how == "ignored":
        regions, brain = RING | {"ring": RING["ring"] | {"in_brain": False}}, True
    if how == "cropped":
        scan = Image(_noise(grid), grid).crop((slice(0, 81), slice(0, 81), slice(0, 75)))
        brain = _points(grid)[..., 0] <= 34
    case = _derive(grid, core, regions, {"t1": scan}, **sections)
    found = resample_mask(case.regions["ring"], grid)
    np.testing.assert_array_equal(found, ring(core, grid, 0, 5) & brain)
    assert any("no whole brain" in note for note in _measure(case)[1].notes) == (how == "cropped")


def test_a_ring_in_a_raw_head_needs_a_brain(shared):
    for path in (shared / "data/raw_head").glob("*.nii.gz"):
        head = read_image(path)
        air = np.random.default_rng(0).rayleigh(0.01 * head.voxels.max(), head.grid.shape)
        assert shows_skull(Image(head.voxels + air, head.grid))
    assert not shows_skull(read_image(next((shared / "data/brats").glob("*/*t1ce.nii.gz"))))
    core = _distance(head.grid, head.grid.centre) < 10
    with pytest.raises(RadstudyError, match="show the skull"):
        _measure(_derive(head.grid, core, RING, {"t1": head}))


@pytest.mark.parametrize("lesions", ["together", "largest"])
def test_a_ring_never_enters_another_lesion(lesions):
    grid = _grid()
    large, small = _distance(grid, (-6, 0, 0)) <= 9, _distance(grid, (10, 0, 0)) <= 4
    labels = np.select([large | small, _distance(grid) <= 18], [1, 2])
    found = resample_mask(_derive(grid, labels, RING, lesions=lesions).regions["ring"], grid)
    around = large | small if lesions == "together" else large
    np.testing.assert_array_equal(found, ring(around, grid, 0, 5) & ~small)


def test_thresholds_recover_planted_habitats():
    grid = _grid((2, 1, 1), side=40)
    left, front, ball = _points(grid)[..., 0] > 3, _points(grid)[..., 1] < 0, _distance(grid) <= 14
    scans = {"t1": _noise(grid) + 200 * left, "flair": _noise(grid, 1) + 200 * front}
    regions = {
        "both": {"of": 1, "above": {"t1": "otsu", "flair": 200}},
        "neither": {"of": 1, "below": {"t1": "mean", "flair": 200}},
        "none": {"of": "both", "above": {"t1": 1000}},
        "top": {"of": 1, "above": {"t1": "75%"}},
        "rest": {"of": 1, "below": {"t1": "75%"}},
    }
    case = _derive(grid, ball, regions, scans, preprocess={"spacing": False})
    found = {name: resample_mask(region, grid) for name, region in case.regions.items()}
    assert (found["both"] != (ball & left & front)).sum() <= 2  # Otsu's may touch the darker class
    np.testing.assert_array_equal(found["neither"], ball & ~left & ~front)
    values, measured = _measure(case)
    assert found["top"].sum() == pytest.approx(ball.sum() / 4, abs=1)
    assert values["t1_rest_stat_max"] < values["t1_top_stat_min"]
    assert np.isnan(values["t1_none_stat_mean"])
    assert "none is empty, so its features are missing" in measured.notes


def test_supervoxels_keep_shares_means_and_borders():
    grid = _grid((2, 1, 1), side=20)
    block, scan = np.zeros(grid.shape, bool), np.full(grid.shape, 5.0)
    block[2:6, 3:13, 2:10], scan[:, :, 8:] = True, 9.0
    case = _derive(grid, block, {}, {"t1": scan}, HabitatSettings(), preprocess={"spacing": False})
    summary, _ = supervoxels_of(case)
    assert summary.shares[0, :3].tolist() == [0.75, 0.25, 0]
    assert summary.means[0, :2, 0].tolist() == [5, 9]
    area = 3 * 10 * 8 * 1 + 4 * 9 * 8 * 2 + 4 * 10 * 7 * 2
    assert 2 * summary.borders[0, 0, 1] == pytest.approx(4 * 10 * 2 / area)


def test_agreement_of_balls_on_different_grids():
    fine, coarse = _grid(), _grid((2, 0.8, 0.8), turn=(15, 0, 30))
    first, second = Image(_distance(fine) <= 12, fine), Image(_distance(coarse) <= 15, coarse)
    dice, mean, worst, *volumes = agreement(first, second)
    assert dice == pytest.approx(2 * 12**3 / (12**3 + 15**3), abs=0.01)
    assert mean == pytest.approx(3, abs=0.15) and 3 < worst < 3.7
    assert volumes == pytest.approx([_shell(0, 12) / 1000, _shell(0, 15) / 1000], rel=0.02)
    assert agreement(first, first)[:3] == (1, 0, 0)
    np.testing.assert_equal(agreement(first, Image(first.voxels & False, fine))[:2], (0, np.nan))


@pytest.mark.parametrize(
    ("regions", "message"),
    [
        ({"a": {"around": "b", "mm": [0, 5]}, "b": [1, "a"]}, "a, b are defined from each other"),
        ({"a": {"around": 1, "mm": [5, 0]}}, "then a greater one"),
        ({"a": {"around": 1}}, "'mm' is required"),
        ({"a": {"of": 1, "above": {"t1": "high"}}}, "a threshold is a number"),
        ({"a": {"of": 1, "above": {}}}, "give a threshold"),
    ],
)
def test_a_region_that_cannot_be_made_is_refused(regions, message):
    with pytest.raises(RadstudyError, match=message):
        MaskSettings.parse({"path": "m", "regions": regions}, "study")


def test_a_map_divides_tissues_of_one_mean():
    grid = _grid(side=30)
    rough, ball = _points(grid)[..., 0] > 0, _distance(grid) <= 12
    scan = 100 + (_noise(grid) - 100) * np.where(rough, 3, 0.1)
    regions = {"core": 1, "rough": {"of": 1, "above": {"t1:stat_var": 50}}}
    case = _derive(grid, ball, regions, {"t1": scan}, HabitatSettings(channels="t1:stat_var"))
    found, clear = resample_mask(case.regions["rough"], grid), _points(grid)[..., 0] != 0
    np.testing.assert_array_equal(found[clear], (ball & rough)[clear])
    summary = supervoxels_of(case)[0]
    smooth = summary.shares[summary.means[..., 0] < 50].sum()
    assert smooth == pytest.approx(np.mean(_points(grid)[ball, 0] < 0), abs=0.01)
    misspelt = case.recipe.with_habitats(HabitatSettings(channels="t1:stat_vr"))
    with pytest.raises(ValueError, match=r"no map 'stat_vr'.*stat_var"):
        misspelt.require_habitats_defined()
