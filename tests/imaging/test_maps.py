"""Voxel maps, and the settings that are counted in the same way."""

import sys
import tracemalloc

import compliance
import nibabel
import numpy as np
import pyradiomics_cases as cases
import pytest
import SimpleITK
from PIL import Image

import radstudy
from radstudy import cli
from radstudy.imaging.features import maps as voxel_maps
from radstudy.imaging.features import texture
from radstudy.imaging.features.settings import FeatureSettings


def _require_close(ours, theirs):
    assert set(ours.keys()) == set(theirs.keys())
    for name, expected in theirs.items():
        np.testing.assert_allclose(ours[name], expected, 1e-9, 1e-12, err_msg=name)


def test_all_93_maps_are_pyradiomics(shared):
    assert compliance.pyradiomics_maps(shared).passed.sum() == 93


@pytest.mark.parametrize("name", cases.ALL)
def test_other_settings_give_pyradiomics_values(name):
    assert list(compliance.pyradiomics_case(name).query("not passed").name) == []


def test_a_parameter_file_has_0_beyond_the_region():
    image, mask = _ragged()
    found = radstudy.maps(image, mask, spacing=1, params={"setting": {"binWidth": 1}})
    assert not found["original_firstorder_Mean"][~mask].any()


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("MR_2D_extraction", 9 + 9 * 91),
        ("Params", 14 + 86),
        ("exampleCT", 14 + 14 * 86),
        ("exampleMR_3mm", 14 + 13 * 86),
        ("exampleMR_5mm", 14 + 11 * 86),
        ("exampleMR_NoResampling", 14 + 8 * 86),
        ("exampleVoxel", 1),
        ("example_allShape", 17),
    ],
)
def test_pyradiomics_example_files_are_accepted(shared, name, count):
    params = shared / f"reference/pyradiomics/example_settings/{name}.yaml"
    image, mask, _ = cases.scan("maps, radius 2")
    features = radstudy.extract(image * 5, mask, spacing=2, params=params)
    assert len(features) == count
    assert all("shape2D" in missing for missing in features.index[features.isna()])
    assert ("several slices" in str(features.attrs["notes"])) == (name == "MR_2D_extraction")
    if name == "exampleVoxel":
        (found,) = radstudy.maps(image, mask, spacing=2, params=params).values()
        assert (np.isfinite(found) == mask).all()


def _ragged(seed=1, shape=(4, 5, 6)):
    rng = np.random.default_rng(seed)
    return rng.integers(1, 5, shape).astype(float), rng.uniform(size=shape) < 0.6


@pytest.mark.parametrize("aggregation", ["3D_avg", "3D_comb", "2_5D_avg", "2D_comb"])
@pytest.mark.parametrize("convention", ["ibsi", "pyradiomics"])
def test_a_voxels_value_is_the_feature_of_its_kernel_as_a_region(convention, aggregation):
    image, mask = _ragged()
    settings = {"spacing": (2, 1, 0.5), "convention": convention, "aggregation": aggregation}
    found = dict(radstudy.maps(image, mask, bin_width=1, **settings))
    compared = 0
    for z, y, x in np.argwhere(mask)[::2]:
        kernel, depth = np.zeros_like(mask), int(aggregation.startswith("3D"))
        kernel[max(z - depth, 0) : z + depth + 1, max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = 1
        kernel &= mask
        if np.ptp(image[kernel]) == 3:  # so that it has the region's grey levels
            region = radstudy.extract(image, kernel, bin_width=1, **settings)
            _require_close({n: m[z, y, x] for n, m in found.items()}, region[list(found)])
            compared += 1
    assert compared > 10


@pytest.mark.parametrize("convention", ["ibsi", "pyradiomics"])
@pytest.mark.parametrize("aggregation", ["3D_avg", "3D_comb", "2_5D_comb", "2D_avg"])
def test_both_ways_of_counting_a_region_agree(monkeypatch, convention, aggregation):
    settings = {"spacing": 1, "convention": convention, "aggregation": aggregation, "slice_axis": 1}
    quick = radstudy.extract(*_ragged(), **settings)
    general = (texture.COOCCURRENCE, texture.RUNS, texture.DEPENDENCE, texture.GREY_TONE)
    monkeypatch.setattr(texture, "_has_quick_count", lambda family, _: family not in general)
    _require_close(radstudy.extract(*_ragged(), **settings), quick)


@pytest.mark.parametrize("convention", ["ibsi", "pyradiomics"])
def test_no_value_depends_on_the_batches(monkeypatch, convention):
    image, mask = _ragged(shape=(3, 4, 7))
    image[:, :, :3], mask[:, :, 5] = 2, False  # uniform kernels
    mask[:, :, 6], mask[1, 1, 6] = False, True  # and one of a single voxel
    together = radstudy.maps(image, mask, spacing=1, convention=convention)
    monkeypatch.setattr(voxel_maps, "_MOST_IN_BATCH", 1)
    _require_close(radstudy.maps(image, mask, spacing=1, convention=convention), together)
    contrast = together[next(name for name in together if "cm_contrast" in name.lower())]
    assert np.isnan(contrast[1, 1, 6])
    assert "too small or uniform" in together.notes[0]


def test_the_plain_function_gives_chosen_maps_in_the_regions_order():
    from scipy.ndimage import uniform_filter

    image, mask = _ragged()
    image[tuple(np.argwhere(mask)[3])] = np.nan
    counted = mask & np.isfinite(image)
    sums, sizes = (
        uniform_filter(a, mode="constant") for a in (np.where(counted, image, 0), counted * 1.0)
    )
    found = voxel_maps.feature_maps(image, mask, np.ones(3), FeatureSettings(include="stat_mean"))
    _require_close(found, {"stat_mean": np.where(counted, sums / sizes.clip(1e-9), np.nan)[mask]})


@pytest.mark.parametrize("convention", ["ibsi", "pyradiomics"])
@pytest.mark.parametrize("resample", [None, 0.5, 2])
def test_a_map_lies_where_its_scan_does(tmp_path, convention, resample):
    """The scan is a ramp, so that the local mean tells where a value came from."""
    x, y, z = np.indices((20, 18, 16))
    ramp, mask = 3.0 * x + 2 * y + z, (abs(x - 8) < 5) & (abs(y - 9) < 5) & (abs(z - 6) < 4)
    affine = np.array([[0, 0, -1, 9], [1, 0, 0, -4], [0, -1, 0, 7], [0, 0, 0, 1.0]])
    images = [nibabel.Nifti1Image(voxels * 1.0, affine) for voxels in (ramp, mask)]
    settings = {"convention": convention, "resample": resample, "masked_kernel": False}
    include = "stat_mean" if convention == "ibsi" else "firstorder_Mean"
    found = radstudy.maps(*images, include=include, output=tmp_path / "out", **settings)
    ((name, means),) = found.items()
    assert (np.isfinite(means) == mask).all()
    error = (means - ramp)[mask]
    assert np.abs(error).max() <= {None: 1e-9, 0.5: 1.51, 2: 9.01}[resample]
    assert abs(error.mean()) < 1.6
    written = nibabel.load(tmp_path / f"out/{name}.nii.gz")
    np.testing.assert_allclose(written.affine, affine)
    np.testing.assert_allclose(written.get_fdata(), means, 1e-6)


def test_the_command_writes_each_map_and_a_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image, mask = _ragged()
    for name, voxels in (("image", image), ("mask", mask.astype(np.uint8))):
        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(voxels), f"{name}.nrrd")
    command = "radstudy maps image.nrrd mask.nrrd -o out --include stat_max,ngt_* --unmasked"
    monkeypatch.setattr(sys, "argv", [*command.split(), "--kernel-radius", "5"])
    with pytest.raises(SystemExit, match="0"):
        cli.main()
    assert len(list(tmp_path.glob("out/*.nii.gz"))) == 6
    highest = nibabel.load("out/stat_max.nii.gz").get_fdata().T
    np.testing.assert_array_equal(highest, np.where(mask, image.max(), np.nan))
    assert len(Image.open("out/maps.png").getcolors(1 << 24)) > 20


def test_a_2d_array_is_measured_in_its_plane():
    rows, columns = np.indices((70, 130))
    disc = np.hypot((rows - 35) * 1.0, (columns - 65) * 0.5) <= 30
    image = np.random.default_rng(0).normal(size=disc.shape)
    features = radstudy.extract(image, disc, spacing=(1, 0.5))
    assert features.outline_area == pytest.approx(np.pi * 30**2, 0.01)
    assert features.outline_diam == pytest.approx(61, 0.01)
    assert features.notna().all()
    assert not any(name.startswith("morph") or "3D" in name for name in features.index)
    finer = radstudy.extract(image, disc, spacing=(1, 0.5), resample=0.5)
    assert finer.outline_area == pytest.approx(np.pi * 30**2, 0.01)
    found = radstudy.maps(image, disc, spacing=(1, 0.5), include="stat_max")["stat_max"]
    assert found.shape == image.shape
    assert found[35, 65] == image[34:37, 64:67].max()


def test_memory_beyond_the_values_does_not_grow_with_the_region():
    def extra(side):
        image = np.random.default_rng(0).normal(size=(side, side, side))
        tracemalloc.start()
        found = radstudy.maps(image, image < 9, spacing=1, include="cm_contrast*")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - 8 * len(found) * image.size

    extra(4)
    assert extra(32) - extra(16) < 200 * 32**3  # bytes a voxel: a few copies of the image


def test_what_cannot_fit_is_refused_before_any_work(monkeypatch, tmp_path):
    monkeypatch.setattr("radstudy.imaging.extraction.frames.Scan.on", None)
    image, filters = np.zeros((100, 100, 100), np.uint8), ["wavelet"]
    with pytest.raises(radstudy.RadstudyError, match=r"of 1,000,000 voxels .* the limit is 4 GB"):
        radstudy.maps(image, image == 0, spacing=1, filters=filters, output=tmp_path / "out")
    assert not list(tmp_path.glob("out/*.*z"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel_radius": 0}, "kernel_radius"),
        ({"kernel_raduis": 2}, "Did you mean 'kernel_radius'"),
        ({"families": "morphology"}, "none of the chosen features has a map"),
        ({"bin_width": 50}, "too few for texture"),
        ({"resegment_range": [9, 10]}, "no voxel of the region"),
        ({"direction_weights": "euclidean"}, "needs merged directions"),
        ({"perturbations": {"noise": 2}}, "perturbations have no maps"),
    ],
)
def test_bad_requests_are_refused_by_name(settings, message):
    with pytest.raises(radstudy.RadstudyError, match=message):
        radstudy.maps(*_ragged(), spacing=1, **settings)


def test_a_ring_has_maps():
    distance = np.linalg.norm(np.indices((21, 21, 21)) - 10, axis=0)
    given = (distance + 1, distance <= 4)
    settings = {"spacing": 1, "labels": {"around": 1, "mm": [0, 3]}, "brain_mask": "whole-image"}
    mapped = np.isfinite(radstudy.maps(*given, include="stat_mean", **settings)["stat_mean"])
    assert mapped.sum() == radstudy.extract(*given, **settings).morph_vol_approx
    assert 4 < distance[mapped].min() < distance[mapped].max() < 8


@pytest.mark.parametrize("bins", [3, 12])
def test_maximal_correlations_solved_side_by_side_are_lapacks(monkeypatch, bins):
    image = np.random.default_rng(bins).normal(size=(7, 7, 7))
    settings = {"convention": "pyradiomics", "include": "glcm_MCC", "kernel_radius": 2}
    ours = radstudy.maps(image, image < 2, spacing=1, bins=bins, **settings)
    monkeypatch.setattr("radstudy.imaging.features.maximal_correlation._MANY", 10**9)
    _require_close(ours, radstudy.maps(image, image < 2, spacing=1, bins=bins, **settings))
