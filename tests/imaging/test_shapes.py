"""Shapes and images whose features are known from geometry."""

from math import pi

import numpy as np
import pandas as pd
import pytest

import radstudy
from radstudy.imaging.extraction.case import feature_columns, measure_case
from radstudy.imaging.extraction.settings import ImageRecipe
from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.images.read import as_regions
from radstudy.imaging.preprocess.prepare import prepare

POINTS = np.moveaxis(np.indices((60, 60, 60)), 0, -1) - [29.3, 29.6, 29.9]
RADIUS = np.linalg.norm(POINTS, axis=-1)


def _measure(labels, regions, image=RADIUS, **features):
    preprocess = {"spacing": False, "normalize": "none"}
    recipe = ImageRecipe(
        sequences=["t1"], regions=regions, preprocess=preprocess, features=features
    )
    grid = Grid.upright(labels.shape, 1)
    found = as_regions(labels, Image(image, grid), recipe.regions)
    measured = measure_case(
        prepare({"t1": Image(image, grid)}, found, {}, recipe.preprocess), recipe
    )
    names = [column.name for column in feature_columns(recipe)]
    return pd.Series(measured.values, names), pd.DataFrame(measured.perturbed, columns=names)


def test_a_ball():
    features = radstudy.extract(RADIUS, RADIUS <= 20, spacing=1)
    assert features.morph_volume == pytest.approx(4 / 3 * pi * 20**3, rel=0.003)
    assert features.morph_diam == pytest.approx(40, abs=1)
    assert features.morph_pca_flatness == pytest.approx(1, abs=0.003)
    assert features.morph_vol_dens_aabb == pytest.approx(pi / 6, rel=0.01)
    # A mesh through voxel faces is about 8.5% larger than a smooth surface, at any voxel size.
    assert features.morph_area_mesh == pytest.approx(1.085 * 4 * pi * 20**2, rel=0.01)
    assert features.stat_mean == pytest.approx(15, rel=0.003)
    assert features.morph_com == pytest.approx(0, abs=0.02)


def test_a_tilted_ellipsoid():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    semi_axes = np.array([26, 17, 11])
    mask = np.linalg.norm(POINTS @ turn / semi_axes, axis=-1) <= 1
    features = radstudy.extract(RADIUS, mask, spacing=1)
    axes = features[["morph_pca_maj_axis", "morph_pca_min_axis", "morph_pca_least_axis"]]
    np.testing.assert_allclose(axes, 4 * semi_axes / np.sqrt(5), rtol=0.005)
    assert features.morph_vol_dens_aee == pytest.approx((5 / 4) ** 1.5, rel=0.005)
    # What encloses the voxels stands up to half a voxel out from the true surface.
    slack = np.prod(semi_axes / (semi_axes + 0.5))
    assert slack < features.morph_vol_dens_mvee < 1
    assert slack < features.morph_vol_dens_ombb / (pi / 6) < 1.01
    assert slack < features.morph_vol_dens_conv_hull < 1


def test_the_ellipsoid_round_one_voxel_passes_through_the_middles_of_its_faces():
    features = radstudy.extract(RADIUS, RADIUS.min() == RADIUS, spacing=(1, 2, 3))
    assert features.morph_volume == pytest.approx(1)
    assert features.morph_vol_dens_mvee == pytest.approx(1 / pi)


@pytest.mark.parametrize(
    "regions",
    [{"enhancing": [4], "necrosis": [1]}, {"core": [1, 4], "enhancing": [4]}],
)
def test_a_shell(regions):
    features, _ = _measure(
        np.select([RADIUS <= 14, RADIUS <= 20], [1, 4]), regions, families="geometry"
    )
    assert features.core_geo_necrotic_volume == pytest.approx(4 / 3 * pi * 14**3, rel=0.003)
    assert features.core_geo_enhancing_volume == pytest.approx(4 / 3 * pi * 5256, rel=0.003)
    assert features.core_geo_rim_width == pytest.approx(6, abs=0.02)
    assert features.core_geo_rim_median == pytest.approx(6, abs=0.5)
    assert features.core_geo_rim_sd < 0.3
    assert features.core_geo_mesh_volume == pytest.approx(4 / 3 * pi * 20**3, rel=0.01)
    assert features.core_geo_surface_regularity == pytest.approx(1.085**-1.5, rel=0.01)


def test_an_uneven_rim_and_a_solid_tumour():
    regions = {"enhancing": [4], "necrosis": [1]}
    off_centre = np.linalg.norm(POINTS - [0, 0, 4], axis=-1) <= 14
    uneven, _ = _measure(
        np.select([off_centre, RADIUS <= 20], [1, 4]), regions, families="geometry"
    )
    assert uneven.core_geo_rim_max == pytest.approx(10, abs=0.5)
    assert uneven.core_geo_rim_sd == pytest.approx(8 / np.sqrt(12), rel=0.05)
    solid, _ = _measure((RADIUS <= 20) * 4, regions, families="geometry")
    assert solid.core_geo_necrotic_volume == 0
    assert solid.core_geo_rim_width == pytest.approx(20, abs=0.02)
    assert solid.core_geo_rim_mean == pytest.approx(20, abs=0.1)


def test_the_geometry_formulas_give_the_laboratorys_own_table(shared):
    from types import SimpleNamespace

    from radstudy.imaging.features import geometry

    def region(volume, mesh=None):
        return SimpleNamespace(voxels=[0], voxel_volume=volume, mesh=mesh)

    for row in pd.read_csv(shared / "data/tables/openbtai/morphology.csv").itertuples():
        whole = region(row.TOTALVOLUME, (row.RENDVOLUME, row.TOTALSURFACE))
        tumour = geometry.Tumour(whole, region(row.NECVOLUME))
        assert geometry.rim_width(tumour) == pytest.approx(row.CERIMWIDTH, rel=1e-3)
        assert geometry.surface_regularity(tumour) == pytest.approx(row.SURFACEREGULARITY, rel=1e-3)


def test_the_gradient_of_a_ramp():
    ramp = POINTS @ [3.0, 0, 8] + 1000
    features = radstudy.extract(ramp, RADIUS <= 9, spacing=(1, 1, 2), families="gradient")
    assert (features.grad_mean, features.grad_sd) == pytest.approx((5, 0), abs=1e-9)
    assert features.grad_total_variation == pytest.approx(5 * 2 * (RADIUS <= 9).sum())
    assert features.grad_specific_energy == pytest.approx(25 / np.mean(ramp[RADIUS <= 9] ** 2))


@pytest.mark.parametrize("convention", ["ibsi", "pyradiomics"])
def test_perturbations_change_the_volume_by_their_fraction_and_not_the_case_itself(convention):
    mask = (np.linalg.norm(POINTS / [6, 9, 20], axis=-1) <= 1) * 1
    changes, settings = [-0.2, -0.1, 0.1, 0.2], {"convention": convention}
    perturbations = {"rotations": [-4, -2, 0, 2, 40], "volume_changes": changes}
    features, copies = _measure(mask, {"core": [1]}, perturbations=perturbations, **settings)
    pd.testing.assert_series_equal(features, _measure(mask, {"core": [1]}, **settings)[0])
    volumes = copies.filter(regex="vol_approx|VoxelVolume").to_numpy().reshape(5, 4) / mask.sum()
    np.testing.assert_allclose(volumes, np.tile(changes, (5, 1)) + 1, rtol=0.02)
    np.testing.assert_allclose(volumes[2], np.add(changes, 1), atol=1 / mask.sum())
    assert copies.notna().all(axis=None)


def test_a_rotation_turns_image_and_mask_together_about_the_head_foot_axis():
    mask = np.zeros(RADIUS.shape, int)
    mask[20:30, 10:26, 2:58] = 1
    features, copies = _measure(mask, {"core": [1]}, perturbations={"rotations": [30, 90]})
    assert copies.t1_core_stat_mean[0] == pytest.approx(features.t1_core_stat_mean, rel=0.01)
    sides = np.array([[56, 16], [16, 56]]) @ [np.cos(pi / 6), np.sin(pi / 6)]
    assert copies.core_morph_vol_dens_aabb[0] == pytest.approx(16 * 56 / sides.prod(), rel=0.05)
    pd.testing.assert_series_equal(
        copies.iloc[1].filter(like="_stat_"), features.filter(like="_stat_"), check_names=False
    )


def test_translation_interpolates_and_noise_is_as_strong_as_the_scans_own():
    image = np.random.default_rng(0).normal(0, 10, RADIUS.shape)
    mask, regions = (RADIUS <= 15) * 1, {"core": [1]}
    _, moved = _measure(mask, regions, image, perturbations={"translations": [0, 0.5]})
    np.testing.assert_allclose(moved.t1_core_stat_var, [100, 100 / 8], rtol=0.06)
    _, noisy = _measure(mask, regions, image, perturbations={"noise": 2})
    np.testing.assert_allclose(noisy.t1_core_stat_var, 200, rtol=0.06)
    assert noisy.t1_core_stat_mean.nunique() == 2
