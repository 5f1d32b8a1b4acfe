import zipfile

import numpy as np
import pandas as pd
import pytest
from builders import study_sections, write_study

import radstudy


@pytest.fixture(scope="module")
def results(demo_cohort, tmp_path_factory):
    return radstudy.run(demo_cohort, tmp_path_factory.mktemp("run") / "out", jobs=1)


def test_the_files_follow_the_contract(results):
    performance = pd.read_csv(results.folder / "performance.csv")
    assert list(performance) == ["model", "scheme", "subset", "metric", "estimate", "low", "high"]
    assert set(performance.model) >= {"main", "clinical", "volume", "clinical+volume", "site"}
    assert set(performance.subset) >= {"all", "pooled"}
    assert list(pd.read_csv(results.folder / "predictions.csv")) == [
        "model",
        "split",
        "id",
        "score",
    ]
    features = pd.read_csv(results.folder / "features.csv")
    assert features.shape == (24, 1 + 2 * 25 + 4 * 149)
    assert {"id", "core_morph_volume", "flair_oedema_dzm_zdnu_3D"} <= set(features)
    assert "Synthetic" in results.report.read_text("utf-8")


def test_the_resolved_study_repeats_the_study(results, tmp_path):
    again = radstudy.run(results.folder / "study.resolved.toml", tmp_path, jobs=1, cache=False)
    for name in ("performance.csv", "predictions.csv", "features.csv"):
        assert (again.folder / name).read_bytes() == (results.folder / name).read_bytes()


def test_the_model_holds_no_case_id(results):
    with zipfile.ZipFile(results.model) as archive:
        assert not any(b"synthetic-0" in archive.read(name) for name in archive.namelist())


def test_images_and_tables_give_the_same_scores(results, demo_cohort, tmp_path):
    cohort = {"table": str(demo_cohort.parent / "clinical.csv"), "id": "case_id"}
    cohort["feature_tables"] = [str(results.folder / "features.csv")]
    from_tables = radstudy.predict(results.model, write_study(tmp_path / "new.toml", cohort=cohort))
    pd.testing.assert_frame_equal(from_tables, radstudy.predict(results.model, demo_cohort))


def test_predict_refuses_other_image_settings(results, demo_cohort, tmp_path):
    study = write_study(tmp_path / "new.toml", **study_sections(demo_cohort), features={"bins": 16})
    with pytest.raises(radstudy.RadstudyError, match=r"features\.bins is 16.*32"):
        radstudy.predict(results.model, study)


def test_a_real_cohort_runs_and_scores_a_patient_alone(shared, tmp_path):
    folder = shared / "data/brats"
    sections = {
        "cohort": {"table": str(folder / "clinical.csv"), "id": "case_id", "clinical": ["age"]},
        "outcome": {"time": "survival_days", "event": {"column": "status", "value": "dead"}},
        "images": {name: f"{folder}/{{id}}/{{id}}_{name}.nii.gz" for name in ("t1ce", "flair")},
        "mask": {
            "path": f"{folder}/{{id}}/{{id}}_seg.nii.gz",
            "regions": {"core": [1, 4], "oedema": [2]},
        },
    }
    study = write_study(tmp_path / "study.toml", **sections)
    results = radstudy.run(study, tmp_path / "out", jobs=1)
    assert "too small to trust" in results.report.read_text("utf-8")
    batch = radstudy.predict(results.model, study)
    sections["cohort"]["include"] = {"case_id": [batch.id[3]]}
    alone = radstudy.predict(results.model, write_study(study, **sections), cache=False)
    assert list(alone.id) == [batch.id[3]]
    assert alone.score[0] == batch.score[3]


def test_the_default_recipe_on_glioblastoma_against_metastasis(shared, tmp_path):
    cohort = {"table": str(shared / "data/tables/an-2021/GvM_cohort.csv"), "feature_columns": "*"}
    study = write_study(
        tmp_path / "study.toml",
        cohort=cohort,
        outcome={"label": {"column": "Label", "positive": 1}},
    )
    assert radstudy.run(study, tmp_path / "out", jobs=1).headline.estimate >= 0.93


def test_noise_with_a_site_linked_outcome_has_a_chance_headline(tmp_path):
    rng = np.random.default_rng(0)
    site = np.repeat([0, 1], 200)
    table = pd.DataFrame(rng.normal(size=(400, 20)) + site[:, None]).add_prefix("f")
    table.assign(site=site, y=rng.random(400) < 0.1 + 0.8 * site).to_csv(
        tmp_path / "t.csv", index=False
    )
    cohort = {"table": "t.csv", "site": "site", "feature_columns": "f*"}
    study = write_study(
        tmp_path / "study.toml",
        cohort=cohort,
        outcome={"label": {"column": "y", "positive": True}},
        model={"learner": {"name": "elastic-net", "site_term": False}},  # it learns the site
    )
    main = radstudy.run(study, tmp_path / "out", jobs=1).performance.query(
        "model == 'main' and metric == 'auc'"
    )
    within, pooled = (main[main.subset == subset].iloc[0] for subset in ("all", "pooled"))
    assert within.low < 0.5 < within.high
    assert pooled.low > 0.75
