"""A case that the model cannot judge gets no score, and a milder departure gets a reason."""

import shutil
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from builders import study_sections, write_study

import radstudy
from radstudy import RadstudyError
from radstudy.study.locked.model import load_model, save_model

LABEL = {"label": {"column": "y", "positive": 1}}
FEATURES = [f"f{number}" for number in range(20)]
CLINICAL = ["age", "male", "kps", "size"]


def cohort(patients, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(10, 1, (patients, len(FEATURES))), columns=FEATURES).assign(
        id=[f"case-{seed}-{row}" for row in range(patients)],
        age=rng.integers(30, 85, patients),
        male=rng.integers(0, 2, patients),
        kps=10 * rng.integers(5, 11, patients),
        size=rng.lognormal(9.5, 1, patients).clip(150, 1e5).round(),
    )
    risk = 2 * (table.f0 - 10) + (table.age - 57) / 15
    return table.assign(y=(risk + rng.logistic(size=patients) > 0) * 1).astype({"age": float})


def study_of(folder, table, **keys):
    table.to_csv(folder / "new.csv", index=False)
    keys = {"table": "new.csv", "id": "id"} | keys
    return write_study(folder / "new.toml", cohort=keys, outcome=LABEL)


def trained_on(folder, table):
    study = study_of(folder, table, clinical=CLINICAL, feature_columns="f*")
    study.write_text(study.read_text() + '[validation]\nscheme = "holdout"\n')
    return radstudy.run(study, folder / "out", jobs=1).model


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained_on(tmp_path_factory.mktemp("trained"), cohort(200, 0))


@pytest.fixture
def predict(model, tmp_path):
    return lambda table, **keys: radstudy.predict(model, study_of(tmp_path, table, **keys))


def test_cases_like_the_training_ones_are_all_scored_and_few_are_doubted(predict):
    scored = predict(cohort(500, 1))
    assert scored.score.notna().all()
    assert (scored.warning != "").mean() < 0.15


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("age", lambda age: age * 365.25),
        ("age", lambda age: age * 12),
        ("kps", lambda kps: kps / 100),
        ("size", lambda size: size / 1000),
        ("male", lambda male: male + 1),
        ("f0", lambda feature: feature * 1000),
        ("f0", lambda feature: feature / 1000),
    ],
)
def test_a_column_in_another_unit_gives_no_scores(predict, column, change):
    table = cohort(20, 1)
    table[column] = change(table[column])
    scored = predict(table)
    assert scored.score.isna().all()
    assert scored.call.isna().all()
    assert scored.excluded.str.contains(column).all()


def test_one_bad_case_leaves_the_others_their_scores_and_places(model, predict, tmp_path):
    table = cohort(20, 1)
    clean = predict(table)
    table.loc[2, "age"] = 999
    table.loc[5, [*FEATURES[1:], *CLINICAL]] = np.nan
    table.loc[7, FEATURES[:10]] = np.nan
    table.loc[9, "age"] = 93
    table.loc[11, "f0"] = np.nan
    radstudy.predict(model, study_of(tmp_path, table), tmp_path / "scores.csv")
    scored = pd.read_csv(tmp_path / "scores.csv")
    assert list(scored.id) == list(table.id)
    assert list(np.flatnonzero(scored.score.isna())) == [2, 5, 7]
    assert 'missing = { "age" = [999] }' in scored.excluded[2]
    assert "lacks 10 of the 20 features" in scored.excluded[7]
    assert "Outside the training range: age" in scored.warning[9]
    assert "filled in from the training data: f0" in scored.warning[11]
    untouched = ~scored.index.isin([2, 5, 7, 9, 11])
    np.testing.assert_allclose(scored.score[untouched], clean.score[untouched])
    pages = tmp_path / "scores_pages"
    index = (pages / "index.html").read_text("utf-8")
    assert all(case in index for case in table.id)
    assert "age is 999" in index
    (page,) = pages.glob("*case-1-9.html")
    assert "Outside the training range: age" in page.read_text("utf-8")


def test_another_scanner_gets_a_score_and_a_reason(predict):
    table = cohort(40, 1)
    table[FEATURES] += 2
    scored = predict(table)
    assert scored.score.notna().all()
    assert scored.warning.str.contains("Outside the training range").mean() > 0.9


def test_gaps_that_training_had_are_judged_unless_the_row_is_nearly_blank(tmp_path):
    training, table = cohort(200, 0), cohort(4, 1)
    training.loc[:40, FEATURES] = np.nan
    table.loc[:1, FEATURES] = np.nan
    table.loc[1, CLINICAL[1:]] = np.nan
    scored = radstudy.predict(trained_on(tmp_path, training), study_of(tmp_path, table))
    assert list(scored.score.isna()) == [False, True, False, False]


def test_validate_does_not_test_on_cases_that_the_model_cannot_judge(model, tmp_path):
    table = cohort(60, 1)
    table.loc[3, "age"] *= 365
    with pytest.raises(RadstudyError, match="case case-1-3: age is"):
        radstudy.validate(model, study_of(tmp_path, table), tmp_path / "out")
    study = study_of(tmp_path, table, on_bad_case="exclude")
    results = radstudy.validate(model, study, tmp_path / "out")
    assert list(results.tables["exclusions"].id) == ["case-1-3"]


def test_validate_takes_another_coding_of_the_classes_but_not_the_opposite(model, tmp_path):
    def validate(table, positive):
        study = study_of(tmp_path, table)
        study.write_text(study.read_text().replace("positive = 1", f"positive = {positive}"))
        return radstudy.validate(model, study, tmp_path / "out")

    table = cohort(60, 1)
    with pytest.raises(RadstudyError, match=r"60 cases in the other class. Set positive = \[1\]"):
        validate(table, 0)
    worded = table.assign(y=table.y.map({0: "benign", 1: "malignant"}))
    assert validate(worded, '"malignant"').headline.estimate > 0.7


def test_adapt_needs_the_name_of_the_site_and_shifts_no_other_cohort(model, predict, tmp_path):
    shifted, adapted = cohort(40, 1), tmp_path / "adapted.radstudy"
    shifted[FEATURES] += 2
    with pytest.raises(RadstudyError, match='site_name = "NAME"'):
        radstudy.adapt(model, study_of(tmp_path, shifted), adapted)
    radstudy.adapt(model, study_of(tmp_path, shifted, site_name="B"), adapted)
    there = radstudy.predict(adapted, study_of(tmp_path, shifted, site_name="B")).score
    assert np.abs(there - predict(cohort(40, 1)).score).mean() < 0.1
    with pytest.raises(RadstudyError, match="does not say where its cases are from"):
        radstudy.predict(adapted, study_of(tmp_path, cohort(9, 2)))
    with pytest.raises(RadstudyError, match="never seen C"):
        radstudy.predict(adapted, study_of(tmp_path, cohort(9, 2), site_name="C"))


def test_a_model_that_was_adapted_to_no_named_site_asks_for_it(model, tmp_path):
    table, adapted = cohort(20, 1), tmp_path / "adapted.radstudy"
    # This is the name that release 0.1.0 stored for a study without cohort.site.
    confirmed = {"site_name": "the new site"}
    radstudy.adapt(model, study_of(tmp_path, table, **confirmed), adapted)
    with pytest.raises(RadstudyError, match=r"site_name = .* knows 'the new site'"):
        radstudy.predict(adapted, study_of(tmp_path, table))
    assert radstudy.predict(adapted, study_of(tmp_path, table, **confirmed)).score.notna().all()


@pytest.fixture(scope="module")
def from_images(demo_cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    sections = study_sections(demo_cohort) | {"validation": {"scheme": "holdout"}}
    return radstudy.run(write_study(folder / "study.toml", **sections), folder / "out", jobs=1)


@pytest.mark.parametrize("knows_its_gaps", [True, False], ids=["today", "format-1"])
def test_a_case_without_a_tumour_core_gets_no_score(
    from_images, demo_cohort, tmp_path, knows_its_gaps
):
    locked = load_model(from_images.model)
    if not knows_its_gaps:
        locked = replace(locked, profile=replace(locked.profile, usual_gaps=None))
    save_model(locked, tmp_path / "model.radstudy")
    sections = study_sections(demo_cohort)
    cases = list(pd.read_csv(sections["cohort"]["table"]).case_id[:2])
    for case in cases:
        mask = nibabel.load(sections["mask"]["path"].format(id=case))
        labels = np.asarray(mask.dataobj)
        labels = np.where(labels > 0, 2, 0) if case == cases[0] else labels
        nibabel.Nifti1Image(labels.astype("u1"), mask.affine).to_filename(tmp_path / f"{case}.nii")
    sections["mask"]["path"] = "{id}.nii"
    sections["cohort"]["include"] = {"case_id": cases}
    study = write_study(tmp_path / "new.toml", **sections)
    scored = radstudy.predict(tmp_path / "model.radstudy", study, jobs=1)
    assert list(scored.score.isna()) == [True, False]
    assert "features of core" in scored.excluded[0]


def test_each_feature_table_needs_its_record_or_the_users_word(from_images, demo_cohort, tmp_path):
    features = pd.read_csv(from_images.folder / "features.csv")
    features.iloc[:, :50].to_csv(tmp_path / "first.csv", index=False)
    features.drop(columns=features.columns[1:50]).to_csv(tmp_path / "second.csv", index=False)
    shutil.copy(from_images.folder / "features.settings.json", tmp_path / "first.settings.json")
    keys = study_sections(demo_cohort)["cohort"] | {"feature_tables": ["first.csv", "second.csv"]}
    with pytest.raises(RadstudyError, match=r"^second.csv has no record.*measured_as_model = true"):
        radstudy.predict(from_images.model, write_study(tmp_path / "new.toml", cohort=keys))
    stated = write_study(tmp_path / "new.toml", cohort=keys | {"measured_as_model": True})
    np.testing.assert_allclose(
        radstudy.predict(from_images.model, stated).score,
        radstudy.predict(from_images.model, demo_cohort, jobs=1).score,
    )


def test_a_released_model_refuses_an_age_in_days(tmp_path):
    released = Path(__file__).with_name("released") / "format-1"
    table = pd.read_csv(released / "cases.csv")
    table.loc[1, "age"] *= 365
    scored = radstudy.predict(released / "net.radstudy", study_of(tmp_path, table))
    assert list(scored.score.isna()) == [False, True, False]
