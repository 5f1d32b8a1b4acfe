import shutil
import subprocess
import sys
import tomllib

import compliance
import numpy as np
import pandas as pd
import pytest
import tomli_w

import radstudy
from radstudy.imaging.extraction.params import read_params
from radstudy.imaging.extraction.settings import ImageRecipe
from radstudy.study.file.resolved import resolved_study_file
from radstudy.study.file.schema import read_study


@pytest.mark.parametrize("params", compliance.PYRADIOMICS)
def test_every_reference_value(shared, params):
    assert list(compliance.pyradiomics(shared, params).query("not passed").name) == []


def test_the_command_line_takes_a_parameter_file(shared, tmp_path):
    folder = shared / "reference/pyradiomics"
    files = [folder / f"images/brain1_{part}.nrrd" for part in ("image", "label")]
    options = ["-o", tmp_path / "out.csv", "--params", folder / "params/default.yaml"]
    subprocess.run([sys.executable, "-m", "radstudy", "extract", *files, *options], check=True)
    written = pd.read_csv(tmp_path / "out.csv").iloc[0]
    expected = compliance.pyradiomics(shared, "default").query("case == 'brain1'")
    np.testing.assert_allclose(written[expected.feature], expected.ours, rtol=1e-9)


def test_a_study_holds_the_imported_settings_and_not_the_path(shared, tmp_path):
    folder, name = shared / "reference/pyradiomics", "mr_resample2_log_wavelet"
    shutil.copy(folder / f"params/{name}.yaml", tmp_path / "params.yaml")
    (tmp_path / "cases.csv").write_text("id\nbrain1\nbrain2\n")
    study = {
        "cohort": {"table": "cases.csv", "id": "id"},
        "images": {"t1": str(folder / "images/{id}_image.nrrd")},
        "mask": {"path": str(folder / "images/{id}_label.nrrd")},
        "features": {"params": "params.yaml"},
    }
    (tmp_path / "study.toml").write_text(tomli_w.dumps(study))
    first = read_study(tmp_path / "study.toml")
    resolved = resolved_study_file(first, tmp_path)
    (tmp_path / "params.yaml").unlink()
    (tmp_path / "resolved.toml").write_text(resolved)

    assert "params" not in tomllib.loads(resolved)["features"]
    recipe = first.settings.image_recipe()
    assert ImageRecipe.parse(recipe.model_dump(mode="json"), "a locked model") == recipe
    table = radstudy.extract(tmp_path / "resolved.toml", jobs=1, cache=False).set_index("id")
    expected = compliance.pyradiomics(shared, name).query("not mesh")
    ours = [
        table.loc[row.case, ("tumour_" if "_shape_" in row.feature else "t1_tumour_") + row.feature]
        for row in expected.itertuples()
    ]
    np.testing.assert_allclose(ours, expected.value, rtol=1e-6, atol=1e-15)


def _scan():
    rng = np.random.default_rng(0)
    return rng.normal(100, 40, (8, 9, 10)), rng.integers(0, 3, (8, 9, 10))


def test_features_labels_and_bins_are_chosen_as_in_the_file():
    image, mask = _scan()
    params = {
        "setting": {"label": 2, "binWidth": 10},
        "imageType": {"Original": None, "Square": {"binCount": 1000}},
        "featureClass": {"firstorder": ["StandardDeviation"], "ngtdm": None},
    }
    features = radstudy.extract(image, mask, spacing=1, params=params)
    assert len(features) == 2 * (1 + 5)
    assert features.original_firstorder_StandardDeviation == pytest.approx(image[mask == 2].std())
    assert read_params(params)["features"]["filters"] == [{"name": "square", "bins": 1000}]
    overridden = radstudy.extract(image, mask, spacing=1, params=params, labels=1, bins=4)
    assert overridden.original_firstorder_StandardDeviation == pytest.approx(image[mask == 1].std())


def test_a_constant_region_has_pyradiomics_own_values():
    image, mask = _scan()
    features = radstudy.extract(image * 0, mask > 0, spacing=1, params={})
    names = ["glcm_Correlation", "glcm_MCC", "glcm_Imc1", "firstorder_Kurtosis"]
    assert [features[f"original_{name}"] for name in names] == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("setting: {distances: [0]}", "distances"),
        ("setting: {weightingNorm: cosine}", "weightingNorm: cosine is not supported"),
        ("setting: {interpolator: sitkGaussian}", "interpolator: sitkGaussian is not supported"),
        ("setting: {symmetricalGLCM: false, label_channel: 1}", "(?s)symmetricalGLCM.*label_ch"),
        ("setting: {binwidth: 5}", "Did you mean 'binWidth'"),
        ("setting: {binWidth: wide}", "bin_width"),
        ("settings: {binWidth: 5}", "Did you mean 'setting'"),
        ("imageType: {Log: {}}", "Did you mean 'LoG'"),
        ("imageType: {Wavelet: {force2D: true}}", "force2D is not supported for one image type"),
        ("voxelSetting: {kernelradius: 2}", "Did you mean 'kernelRadius'"),
        ("featureClass: {glcm: [Contrst]}", "Did you mean 'glcm_Contrast'"),
        ("setting: {binWidth", "not a YAML parameter file"),
        ("- binWidth", "must hold keys with values"),
        ("setting: {minimumROISize: 1000}", "smaller than 1,001 voxels"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(radstudy.RadstudyError, match=message):
        radstudy.extract(*_scan(), spacing=1, labels=1, params=tmp_path / "params.yaml")
