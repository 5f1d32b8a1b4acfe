"""Files that some patients lack, and the study files of the An and Priya how-tos."""

import re
import tomllib
from pathlib import Path

import dicom_builders
import numpy as np
import pandas as pd
import pytest
from builders import write_study
from heads import SMALL, distance_from, small_head
from numpy.testing import assert_allclose
from scipy.ndimage import zoom

import radstudy
from radstudy.imaging.images.grid import Image
from radstudy.imaging.images.nifti import write_nifti
from radstudy.imaging.preprocess.prepare import prepare
from radstudy.imaging.preprocess.settings import PreprocessSettings
from radstudy.runtime.errors import RadstudyError
from radstudy.statistics.models.dataset import Cases
from radstudy.study.locked.applicability import assess
from radstudy.study.locked.model import load_model

CASES, NO_OEDEMA, NO_FLAIR = 24, {1, 3, 4, 6}, {0, 6}
IMAGES = {
    "flair": {"path": "{id}/{id}_flair.nii.gz", "optional": True},
    "t1ce": "{id}/{id}_t1ce.nii.gz",
}
FILES = {"core": "{id}/{id}_core.nii.gz", "oedema": "{id}/{id}_oedema.nii.gz"}
SECTIONS = {
    "cohort": {"table": "clinical.csv", "id": "case_id", "site": "site"},
    "outcome": {"label": {"column": "diagnosis", "positive": "glioblastoma"}},
    "images": IMAGES,
    "mask": {"path": FILES, "optional": ["oedema"]},
    "preprocess": {"normalize": "0-255-whole", "spacing": False},
    "features": {"families": ["morphology", "statistics"]},
    "model": {"learner": {"name": "ridge", "penalty": 0.1}},
    "validation": {"folds": 2, "repeats": 1},
}


def _write_cohort(folder, numbers, no_oedema=(), no_flair=()):
    for number in numbers:
        scans, core, oedema = small_head(number, roughness=number % 2)
        files = {"t1": scans["t1"], "t1ce": scans["t1"], "core": core}
        files["t1ce"] = Image(scans["t1"].voxels + np.int16(200) * core.voxels, SMALL)
        files |= {} if number in no_oedema else {"oedema": oedema}
        files |= {} if number in no_flair else {"flair": scans["t2"]}
        (folder / f"p{number}").mkdir(parents=True)
        for name, image in files.items():
            write_nifti(image, folder / f"p{number}/p{number}_{name}.nii.gz")
    sheet = {
        "case_id": [f"p{n}" for n in numbers],
        "diagnosis": [("metastasis", "glioblastoma")[n % 2] for n in numbers],
        "site": [("north", "south")[n // 2 % 2] for n in numbers],
    }
    pd.DataFrame(sheet).to_csv(folder / "clinical.csv", index=False)
    return folder


def _study(folder, **sections):
    return write_study(folder / "study.toml", **SECTIONS | sections)


def _features(folder, **sections):
    return radstudy.extract(_study(folder, **sections), jobs=1).set_index("id")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = _write_cohort(tmp_path_factory.mktemp("gaps"), range(CASES), NO_OEDEMA, NO_FLAIR)
    return radstudy.run(_study(folder, habitats={"supervoxels": 10}), folder / "out", jobs=1)


@pytest.fixture
def three(tmp_path):
    """New patients: one whole, one without oedema, and one without FLAIR."""
    return _write_cohort(tmp_path, [100, 101, 102], {101}, {102})


@pytest.mark.checks_table("optional_gaps")
def test_the_report_counts_the_gaps_by_outcome_and_site(trained, check_report):
    counts = trained.tables["optional_gaps"].set_index(["part", "group"])[["lacking", "cases"]]
    assert counts.loc["the region oedema"].T.to_dict("list") == {
        "": [4, 24],
        "positive": [2, 12],
        "negative": [2, 12],
        "north": [2, 12],
        "south": [2, 12],
    }
    assert list(counts.loc["the sequence flair"].lacking) == [2, 2, 0, 1, 1]
    assert trained.predictions.id.nunique() == CASES
    assert "2 lacked the sequence flair and 4 lacked the region oedema" in " ".join(trained.methods)
    check_report(trained)


def test_a_gap_blanks_its_own_features_and_changes_no_other(three, tmp_path_factory):
    regions = {
        "core": "core",
        "oedema": "oedema",
        "whole": ["core", "oedema"],
        "ring": {"around": "core", "mm": [0, 8], "in_brain": False},
        "dry": {"of": "ring", "minus": "oedema"},
        "bright": {"of": "core", "above": {"flair": "median"}},
    }
    mask = SECTIONS["mask"] | {"regions": regions}
    found = _features(three, mask=mask)
    whole = _features(_write_cohort(tmp_path_factory.mktemp("whole"), [100, 101, 102]), mask=mask)
    for case, lost in (("p101", "oedema_|whole_|dry_"), ("p102", "flair_|bright_")):
        blanked = whole.loc[case].mask(whole.columns.str.contains(lost))
        assert_allclose(found.loc[case], blanked, rtol=1e-9)


def test_a_new_patient_with_a_declared_gap_is_scored(trained, three):
    scores = radstudy.predict(trained.model, _study(three), jobs=1).set_index("id")
    assert scores.score.between(0, 1).all()
    assert "filled in" in scores.warning["p102"]
    # The model remembers what is optional, and such a file may be left out of the study.
    bare = _study(three, images={"t1ce": IMAGES["t1ce"]}, mask={"path": FILES})
    again = radstudy.predict(trained.model, bare, jobs=1).set_index("id")
    assert again.score.notna().all()
    assert again.score["p102"] == pytest.approx(scores.score["p102"])


def test_a_case_with_no_feature_left_gets_no_score(trained):
    locked = load_model(trained.model)
    blank = np.full((1, len(locked.columns)), np.nan)
    assert assess(locked, Cases(blank)).refusals[0].startswith("it lacks all")


def test_validation_keeps_and_counts_the_gaps(trained, tmp_path):
    _write_cohort(tmp_path, range(200, 212), range(200, 212, 2))
    study = _study(tmp_path, images={"t1ce": IMAGES["t1ce"]}, mask={"path": FILES})
    results = radstudy.validate(trained.model, study, tmp_path / "out", jobs=1)
    assert list(results.tables["optional_gaps"].query("by == 'all'").lacking) == [12, 6]
    assert any("lacks the region oedema depends on its outcome" in w for w in results.warnings)


def _oedema(folder):
    return folder / "p101/p101_oedema.nii.gz"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: _oedema(f).write_bytes(b"cut short"), "p101: oedema"),
        (lambda f: _oedema(f).symlink_to("gone.nii.gz"), "broken link"),
        (lambda f: _oedema(f).with_name("p101_oedema.nii").touch(), "ends in .nii"),
        (lambda f: _oedema(f).with_name("P101_Oedema.nii.gz").touch(), "letter case"),
        (lambda f: [p.unlink() for p in f.glob("*/*oedema*")], "no case has it"),
        (lambda f: [p.unlink() for p in f.glob("*/*flair*")], "no case has it"),
        (lambda f: (f / "p101/p101_core.nii.gz").unlink(), "core: there is no such file"),
    ],
)
def test_a_fault_is_no_gap(three, spoil, message):
    spoil(three)
    with pytest.raises(RadstudyError, match=message):
        _features(three)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"mask": {"path": FILES}}, "oedema: there is no such file"),
        ({"images": IMAGES | {"flair": IMAGES["flair"]["path"]}}, "flair: there is no such file"),
        ({"images": {"flair": IMAGES["flair"]}}, "p102: it has no scan"),
        ({"mask": {"path": FILES, "optional": "edema"}}, "Did you mean 'oedema'"),
        ({"mask": SECTIONS["mask"] | {"regions": {"oedema": "oedema"}}}, "nothing is left"),
        ({"mask": SECTIONS["mask"] | {"drawn_on": "flair"}}, "flair cannot be optional"),
        ({"preprocess": {"register": "flair"}}, "flair cannot be optional"),
        (
            {"images": {"flair": IMAGES["flair"]}, "preprocess": {"brain_mask": "deepbet"}},
            "deepbet",
        ),
    ],
)
def test_what_cannot_be_optional_is_refused(three, sections, message):
    with pytest.raises(RadstudyError, match=message):
        _features(three, **sections)


def test_a_series_or_a_structure_may_be_optional(tmp_path):
    affine = dicom_builders.placed()
    for case in ("a", "b"):
        voxels = np.random.default_rng(ord(case)).integers(1, 900, (2, 6, 20, 20), np.int16)
        shapes = {"GTV": (2, (3, 8), (3, 8)), "Edema": (2, (10, 16), (10, 16))}
        for name, scan in zip(["T1", "ADC"][: 1 + (case == "a")], voxels, strict=False):
            dicom_builders.write_series(
                tmp_path / case / name, scan, affine, SeriesDescription=name
            )
        drawn = {name: [dicom_builders.rectangle(*box)] for name, box in shapes.items()}
        drawn = drawn if case == "a" else {"GTV": drawn["GTV"]}
        dicom_builders.write_rtstruct(tmp_path / f"{case}.dcm", drawn, affine)
    (tmp_path / "clinical.csv").write_text("id\na\nb\n")
    regions = {"core": "GTV", "oedema": "Edema"}
    study = write_study(
        tmp_path / "study.toml",
        cohort={"table": "clinical.csv", "id": "id"},
        images={
            "t1": {"path": "{id}", "series": "T1"},
            "adc": {"path": "{id}", "series": "ADC", "optional": True},
        },
        mask={"path": "{id}.dcm", "regions": regions, "optional": "oedema", "same_space": True},
        preprocess={"normalize": "none", "spacing": False},
        features={"include": ["stat_mean"]},
    )
    found = radstudy.extract(study, jobs=1).set_index("id")
    assert found.loc["a"].notna().all()
    assert list(found.loc["b"].dropna().index) == ["t1_core_stat_mean"]


def test_the_whole_image_is_scaled_after_it_is_resampled():
    scans, core, _ = small_head(0)
    settings = PreprocessSettings(normalize="0-255-whole", spacing=2.0)
    scale = prepare({"t1": scans["t1"]}, {"core": core}, {}, settings).scales["t1"]
    finer = zoom(scans["t1"].voxels.astype(float), 2, order=1, mode="nearest", grid_mode=True)
    assert_allclose(scale.raw(0, 255), [finer.min(), finer.max()])


def test_stripped_scans_are_not_scaled_whole_among_heads(trained, three):
    brain = distance_from(SMALL.centre, SMALL, (64, 78, 54)) < 1
    scan = Image(small_head(102)[0]["t1"].voxels * brain, SMALL)
    write_nifti(scan, three / "p102/p102_t1ce.nii.gz")
    with pytest.raises(RadstudyError, match="p102: it is skull-stripped, and most cases are not"):
        _features(three)
    (three / "clinical.csv").write_text("case_id,site\np102,north\n")
    alone = _study(three, images={"t1ce": IMAGES["t1ce"]})
    with pytest.raises(RadstudyError, match="the model's cases were not skull-stripped"):
        radstudy.predict(trained.model, alone, jobs=1)


def _printed(page):
    text = (Path(__file__).parents[2] / "docs/how-to" / f"{page}.md").read_text("utf-8")
    return tomllib.loads(re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1])


def test_priyas_study_file_runs_on_heads_with_oedema_masks_missing(tmp_path, check_report):
    _write_cohort(tmp_path, range(12), NO_OEDEMA)
    shortened = {
        "model": {"learner": [{"name": "ridge", "penalty": 0.1}, "linear"], "tuning_folds": 2},
        "validation": {"folds": 2, "repeats": 1},
    }
    study = write_study(tmp_path / "study.toml", **_printed("priya-2021") | shortened)
    results = radstudy.run(study, tmp_path / "out", jobs=1)
    assert list(results.tables["optional_gaps"].iloc[0][["lacking", "cases"]]) == [4, 12]
    assert list(results.tables["went_without"].what) == ["the sequence t2", "the sequence adc"]
    assert results.tables["leaderboard_by_set"].feature_set.nunique() == 5
    assert radstudy.predict(results.model, study, jobs=1).score.between(0, 1).all()
    check_report(results)


def test_ans_study_file_runs_on_a_table_like_theirs(tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(50) % 2
    table = pd.DataFrame(rng.normal(size=(50, 60)) + np.outer(labels, np.arange(60) < 5))
    table.add_prefix("f").assign(Label=labels).to_csv(tmp_path / "GvM_cohort.csv", index=False)
    study = write_study(tmp_path / "study.toml", **_printed("an-2021"), validation={"repeats": 2})
    tables = radstudy.run(study, tmp_path / "out", jobs=1).tables
    assert list(tables["lottery_methods"].groupby("split").size()) == [5, 5]


def test_a_patient_with_a_gap_scores_alone_as_in_a_batch(trained, three):
    batch = radstudy.predict(trained.model, study := _study(three), jobs=1).set_index("id")
    study.write_text(
        study.read_text().replace("[cohort]", '[cohort]\ninclude = {case_id = "p102"}')
    )
    (alone,) = radstudy.predict(trained.model, study, jobs=1).score
    assert alone == pytest.approx(batch.score["p102"])
