"""Regions and settings at the edge of what is defined."""

import numpy as np
import pandas as pd
import pytest

import radstudy
from radstudy.imaging.features.settings import FeatureSettings
from radstudy.imaging.preprocess.resampling import ResamplingSettings

IMAGE = np.random.default_rng(0).normal(100, 20, (12, 13, 14))
EVERYTHING = {"aggregation": ["2D_avg", "2_5D_comb", "3D_avg", "3D_comb"], "filters": "mean"}


def _mask(*box):
    mask = np.zeros(IMAGE.shape, bool)
    mask[box] = True
    return mask


CUBE = _mask(slice(2, 9), slice(3, 10), slice(4, 11))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", [EVERYTHING, {"convention": "pyradiomics"}, {"resample": 0.7}])
@pytest.mark.parametrize(
    "mask",
    [_mask(5, 5, 5), _mask(0, 0, slice(2)), _mask(3, 3), _mask(11), _mask([1, 9], [2, 7], 0), CUBE],
)
@pytest.mark.parametrize("image", [IMAGE, IMAGE * 0, IMAGE * 0 + 0.1])
def test_every_missing_value_has_a_reason(image, mask, settings):
    features = radstudy.extract(image, mask, spacing=1, **settings)
    assert not np.isinf(features).any()
    assert features.filter(regex="stat_mean|_Mean$|morph_volume|MeshVolume").notna().all()
    assert bool(features.attrs["notes"]) == features.isna().any()


def test_one_voxel_and_one_slice_give_what_is_defined():
    voxel = radstudy.extract(IMAGE, _mask(5, 5, 5), spacing=1)
    assert voxel.stat_mean == IMAGE[5, 5, 5]
    assert np.isnan(voxel.cm_contrast_3D_avg)
    flat = radstudy.extract(IMAGE, _mask(4), spacing=1, aggregation=["3D_avg", "2D_avg"])
    assert flat.cm_contrast_3D_avg == pytest.approx(flat.cm_contrast_2D_avg)
    assert list(flat.index[flat.isna()]) == ["morph_vol_dens_aee", "morph_area_dens_aee"]


def test_nan_and_infinite_voxels_are_left_out_and_counted():
    image, smaller = IMAGE.copy(), CUBE.copy()
    image[4, 5, 6], image[5, 5, 5:7] = np.nan, np.inf
    smaller[~np.isfinite(image)] = False
    features = radstudy.extract(image, CUBE, spacing=1)
    assert features.morph_vol_approx == CUBE.sum()
    assert "3 voxels of tumour are NaN or infinite" in features.attrs["notes"][0]
    alike = "^(stat|ih|ivh|cm|rlm|szm|ngl|ngt)_"
    pd.testing.assert_series_equal(
        features.filter(regex=alike),
        radstudy.extract(IMAGE, smaller, spacing=1).filter(regex=alike),
    )


@pytest.mark.parametrize("convention", ["ibsi", "pyradiomics"])
def test_a_nan_stays_local_under_a_spline(convention):
    image = IMAGE.copy()
    image[4, 5, 6] = np.nan
    settings = {"resample": 0.5, "interpolation": "cubic", "convention": convention}
    features = radstudy.extract(image, CUBE, spacing=1, **settings)
    assert features.notna().all()
    assert features.attrs["notes"][0].startswith("64 voxels")


def test_the_volume_histogram_keeps_one_unit_for_whole_and_fractional_intensities():
    whole, fractional = (
        radstudy.extract(image, CUBE, spacing=1) for image in (IMAGE.round(), IMAGE)
    )
    assert whole.ivh_i10 == pytest.approx(fractional.ivh_i10, abs=1.5)


@pytest.mark.parametrize(
    ("scale", "settings", "message"),
    [
        (1e-5, {"bin_width": 25}, r"leaves 1 grey level between 0.000.* Try 3.\de-05"),
        (0.2, {"bin_width": 25, "convention": "pyradiomics"}, "leaves 2 grey levels"),
        (1e6, {"bin_width": 25}, r"gives 5,\d+,\d+ grey levels between .* Try 3.\de\+06"),
        (1e6, {"ivh_bin_width": 1}, "an ivh_bin_width of 1 gives"),
        (1, {"resample": 0.001}, "the limit is 67,108,864"),
        (1, {"resample": 100}, "empty once resampled"),
        (1, {"resegment_sigma": 3}, r"give \[-3, 3\]"),
        (1, {"exclude": "stat_man"}, "Did you mean 'stat_m"),
        (1, {"exclude": "*"}, "no feature to measure"),
        (1, {"families": "gradient", "convention": "pyradiomics"}, "has no family 'gradient'"),
        (1, {"perturbations": {}}, "make 1 copies"),
    ],
)
def test_unusable_settings_are_refused(scale, settings, message):
    corner = _mask(slice(2, 9), slice(3, 10), slice(0, 5))
    with pytest.raises(radstudy.RadstudyError, match=message):
        radstudy.extract(IMAGE * scale, corner, spacing=1, **settings)


def test_a_header_in_the_wrong_unit_is_refused_quickly():
    with pytest.raises(radstudy.RadstudyError, match="header is in mm"):
        radstudy.extract(IMAGE, CUBE, spacing=0.001)
    with pytest.raises(radstudy.RadstudyError, match="voxels wide"):
        gabor = {"name": "gabor", "sigma": 50, "wavelength": 5}
        radstudy.extract(IMAGE, CUBE, spacing=0.1, families="statistics", filters=[gabor])


def test_the_output_never_replaces_an_input(tmp_path):
    params = tmp_path / "params"
    params.write_text("setting: {}")
    with pytest.raises(radstudy.RadstudyError, match="one of its inputs"):
        radstudy.extract(IMAGE, CUBE, spacing=1, params=params, output=params)
    assert params.read_text() == "setting: {}"


def test_choosing_features_changes_none_of_them():
    left_out = ["morph_*_ombb", "morph_*_mvee", "morph_moran_i", "morph_geary_c", "loc_*"]
    chosen = radstudy.extract(IMAGE, CUBE, spacing=1, exclude=[*left_out, "ngl_dc_perc_3D"])
    assert len(chosen) == 165
    pd.testing.assert_series_equal(chosen, radstudy.extract(IMAGE, CUBE, spacing=1)[chosen.index])


def test_the_methods_sentences_follow_the_settings():
    features = FeatureSettings(
        bin_width=5, filters=[{"name": "log", "sigma": 2}], perturbations={"rotations": [-2, 2]}
    )
    for words in ("IBSI", "bins of width 5", "log (", "2 copies", "(-2, 2 degrees)"):
        assert words in features.methods()
    assert ResamplingSettings(spacing=2, resegment_sigma=[3, -3]).methods() == (
        "Scans were resampled to 2 x 2 x 2 mm by linear interpolation. Only intensities from -3 "
        "to 3 SD about the region's mean were measured."
    )
