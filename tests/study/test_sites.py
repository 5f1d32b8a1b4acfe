"""Studies of several sites, from their files: schemes, ComBat, `validate` and `adapt`."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from builders import study_sections, write_study

from radstudy import RadstudyError
from radstudy.cohort.progression import progressed
from radstudy.study.commands.adapt import adapt
from radstudy.study.commands.predict import predict
from radstudy.study.commands.run import run
from radstudy.study.commands.validate import validate
from radstudy.study.locked.model import load_model

LABEL = {"label": {"column": "y", "positive": 1}}
SURVIVAL = {"time": "days", "event": {"column": "dead", "value": 1}, "horizons": [300]}
QUICK = {"learner": {"name": "elastic-net", "penalty": 0.2}}


def write_cohort(folder, name, shifts, patients=120, seed=0, **sections):
    """Three of twelve features carry a signal. A site's shift moves and stretches them all."""
    rng = np.random.default_rng(seed)
    site = np.repeat(list(shifts), patients)
    values = rng.normal(size=(len(site), 12))
    risk = values[:, :3].sum(axis=1)
    shift = np.array([shifts[one] for one in site])[:, None]
    table = pd.DataFrame(values * (1 + shift / 4) + shift).add_prefix("f")
    table = table.assign(
        id=[f"{name}-case-{row}" for row in range(len(site))],
        site=site,
        age=rng.integers(40, 80, len(site)),
        idh=rng.choice(
            ["wild", "Wild", "mutant", "", "NOS", "NEC"],
            len(site),
            p=[0.3, 0.2, 0.42, 0.06, 0.01, 0.01],
        ),
        y=(1.5 * risk + rng.logistic(size=len(site)) > 0) * 1,
        days=np.ceil(rng.exponential(400 * np.exp(-0.7 * risk))),
        dead=(rng.random(len(site)) < 0.8) * 1,
    )
    table.to_csv(folder / f"{name}.csv", index=False)
    cohort = {"table": f"{name}.csv", "id": "id", "site": "site", "feature_columns": "f*"}
    cohort |= {"clinical": ["age"], **sections.pop("cohort", {})}
    return write_study(folder / f"{name}.toml", cohort=cohort, **({"outcome": LABEL} | sections))


def trained(folder, shifts, steps=("impute", "rank"), **sections):
    sections = {"validation": {"folds": 3, "repeats": 1}} | sections
    study = write_cohort(folder, "old", shifts, model={"steps": steps, **QUICK}, **sections)
    return run(study, folder / "out", jobs=1)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A diagnosis model from one site, without ComBat."""
    return trained(tmp_path_factory.mktemp("plain"), {"A": 0})


def _figure(results, metric, subset="all", model="main"):
    table = results.performance.set_index(["model", "subset", "metric"]).sort_index()
    return table.loc[(model, subset, metric), "estimate"]


def test_adapting_restores_the_operating_point(plain, tmp_path, check_report):
    new = write_cohort(tmp_path, "new", {"B": 2}, seed=1)
    before = validate(plain.model, new, tmp_path / "before")
    assert _figure(before, "fpr") > 0.8
    assert any("outside the training range" in warning for warning in before.warnings)
    assert adapt(plain.model, new, tmp_path / "adapted.radstudy").patients == {"B": 120}
    later = write_cohort(tmp_path, "later", {"b": 2}, seed=2)
    after = validate(tmp_path / "adapted.radstudy", later, tmp_path / "after")
    assert max(_figure(after, "fpr"), _figure(after, "fnr")) < 0.35
    assert after.headline["low"] > 0.75
    assert not any("outside the training range" in warning for warning in after.warnings)
    old = plain.folder.parent / "old.toml"
    pd.testing.assert_frame_equal(
        predict(tmp_path / "adapted.radstudy", old), predict(plain.model, old)
    )
    check_report(after)


def test_adapt_needs_enough_new_patients_and_keeps_the_old_model(plain, tmp_path):
    with pytest.raises(RadstudyError, match="B has too few patients to adapt to: 9"):
        adapt(plain.model, write_cohort(tmp_path, "new", {"B": 2}, 9), tmp_path / "m")
    with pytest.raises(RadstudyError, match="already knows A"):
        adapt(plain.model, write_cohort(tmp_path, "new", {"A": 2}), tmp_path / "m")
    with pytest.raises(RadstudyError, match="Write elsewhere"):
        adapt(plain.model, write_cohort(tmp_path, "new", {"B": 2}), plain.model)
    assert not (tmp_path / "m").exists()


def test_training_cases_are_known_under_new_ids_after_a_spreadsheet(plain, tmp_path):
    new = write_cohort(tmp_path, "new", {"A": 0}, seed=1)
    old = pd.read_csv(plain.folder.parent / "old.csv").head(2).assign(id=["copy-1", "copy-2"])
    both = pd.concat([pd.read_csv(tmp_path / "new.csv"), old])
    both.to_csv(tmp_path / "new.csv", index=False, float_format="%.15g")
    with pytest.raises(RadstudyError, match="copy-1, copy-2: the model was trained on it"):
        validate(plain.model, new, tmp_path / "out")
    new.write_text(new.read_text().replace("[cohort]", '[cohort]\non_bad_case = "exclude"'))
    results = validate(plain.model, new, tmp_path / "out")
    assert list(results.tables["exclusions"]["id"]) == ["copy-1", "copy-2"]
    with zipfile.ZipFile(plain.model) as archive:
        assert not any(b"old-case" in archive.read(name) for name in archive.namelist())


def test_validate_refuses_another_kind_of_outcome(plain, tmp_path):
    new = write_cohort(tmp_path, "new", {"A": 0}, seed=1, outcome=SURVIVAL)
    with pytest.raises(RadstudyError, match="predicts a diagnosis"):
        validate(plain.model, new, tmp_path / "out")


def test_an_external_survival_study_locks_the_model_that_it_tested(tmp_path, check_report):
    results = trained(
        tmp_path,
        {"A": 0, "B": -1, "C": 2},
        ["impute", "combat"],
        outcome=SURVIVAL,
        cohort={"subgroups": ["idh"]},
        validation={"scheme": "external", "test_sites": "C"},
    )
    assert set(results.tables["by_subgroup"]["level"].str.lower()) >= {"wild", "mutant", "missing"}
    with pytest.raises(RadstudyError, match=r"has never seen C.*radstudy adapt"):
        predict(results.model, tmp_path / "old.toml")
    adapt(results.model, tmp_path / "old.toml", tmp_path / "adapted.radstudy")
    study = tmp_path / "old.toml"
    study.write_text(study.read_text().replace("[cohort]", '[cohort]\ninclude = { site = "C" }'))
    again = validate(tmp_path / "adapted.radstudy", study, tmp_path / "again")
    assert again.headline["estimate"] == pytest.approx(_figure(results, "c_index", model="adapted"))
    assert len(again.tables["survival_calibration"])
    check_report(again)


def test_a_site_that_gives_the_outcome_away_is_on_the_first_screen(tmp_path):
    learns_the_site = {"learner": QUICK["learner"] | {"site_term": False}}
    study = write_cohort(tmp_path, "old", {"A": 0, "B": 2}, model=learns_the_site)
    table = pd.read_csv(tmp_path / "old.csv")
    table["y"] = ((table.index % 10 == 0) ^ (table["site"] == "B")) * 1
    table.to_csv(tmp_path / "old.csv", index=False)
    results = run(study, tmp_path / "out", jobs=1)
    assert results.headline["low"] < 0.5 < 0.8 < _figure(results, "auc", "pooled")
    assert "Site alone predicts the outcome (AUC 0.90" in results.report.read_text("utf-8")


def test_the_preset_runs_from_images_and_its_model_guards_its_settings(
    demo_cohort, tmp_path, check_report
):
    sections = study_sections(demo_cohort)
    del sections["images"]["flair"], sections["mask"]["regions"]["oedema"]
    quick = {"name": "forest", "trees": 30}
    study = write_study(
        tmp_path / "study.toml",
        **sections,
        preset="devries-2023",
        model={"learner": quick},
        validation={"repeats": 4},
        analyses=["univariate", {"name": "multi-centre", "consolidate": 2, "audit": True}],
    )
    results = run(study, tmp_path / "out", jobs=1)
    assert np.isfinite(results.headline[["estimate", "low", "high"]].astype(float)).all()
    assert set(results.tables["multi_centre"]["part"].str[0]) == set("ABCDE")
    assert (results.tables["differences"][["low", "high"]].abs() <= 1).all(axis=None)
    external = results.tables["checklist_metrics"].set_index("item").loc["27"]
    assert external["evidence"].startswith("Whole sites were held out.")
    assert "Consolidation cannot be validated" in results.report.read_text("utf-8")
    with pytest.raises(RadstudyError, match="trained on every one"):
        validate(results.model, study, tmp_path / "again")

    cohort = sections["cohort"] | {"feature_tables": "out/features.csv"}
    from_table = write_study(tmp_path / "table.toml", cohort=cohort)
    pd.testing.assert_frame_equal(predict(results.model, from_table), predict(results.model, study))
    record = tmp_path / "out/features.settings.json"
    record.write_text(record.read_text().replace('"bins": 64', '"bins": 32'))
    with pytest.raises(RadstudyError, match=r"features.bins is 32, but the model was made with 64"):
        predict(results.model, from_table)
    record.unlink()
    with pytest.raises(RadstudyError, match="has no record"):
        predict(results.model, from_table)
    check_report(results)


def test_the_progression_rule():
    assert progressed([10, 10, 10], [10, 10, 12.5])
    assert not progressed([10, 10, 10], [10, 10, 12.4])
    small = progressed([[3, 3, 3]] * 2, [[3, 3, 5.9], [3, 3, 6]])  # by 26.1 and by 27 mm³
    assert small.tolist() == [False, True]
    with pytest.raises(RadstudyError, match="missing or negative"):
        progressed([3, 3, np.nan], [3, 3, 3])


def test_pyradiomics_tables_of_other_settings_are_refused(tmp_path):
    def cohort(name, seed, settings):
        study = write_cohort(tmp_path, name, {"A": 0}, 40, seed, model=QUICK)
        table = pd.read_csv(tmp_path / f"{name}.csv")
        table["diagnostics_Configuration_Settings"] = str({"distances": [1, 2]} | settings)
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        return study

    model = run(cohort("old", 0, {"binWidth": 25, "label": 1}), tmp_path / "out", jobs=1).model
    assert len(predict(model, cohort("same", 1, {"binWidth": 25.0, "label": 4}))) == 40
    with pytest.raises(RadstudyError, match="binWidth is 5, but the model's features had 25"):
        validate(model, cohort("other", 1, {"binWidth": 5}), tmp_path / "again")


def test_real_sites_are_left_out_in_turn(shared, tmp_path):
    metastases = {
        "table": str(shared / "data/tables/openbtai/morphology.csv"),
        "patient": "PATIENT",
        "site": "STATION NAME",
        "feature_columns": ["*VOLUME", "CERIMWIDTH", "SURFACEREGULARITY"],
    }
    lung = {"label": {"column": "Primary Tumor", "positive": "NSCLC", "negative": "rest"}}
    gliomas = {
        "table": str(shared / "data/tables/brats/brats2019_shape_features_multisite.csv"),
        "site": "site",
        "clinical": ["Age"],
        "feature_columns": "*_tc",
    }
    for cohort, outcome, remark in (
        (metastases, lung, "were also seen at another site"),
        (gliomas, {"time": "Survival_indays", "event": "all"}, "2013 (events occur in only 2"),
    ):
        study = write_study(
            tmp_path / "study.toml",
            cohort=cohort,
            outcome=outcome,
            model=QUICK,
            validation={"scheme": "leave-one-site-out"},
        )
        results = run(study, tmp_path / "out", jobs=1)
        assert 0 < results.headline["low"] < results.headline["high"] < 1
        assert remark in results.report.read_text("utf-8")


def test_a_model_that_holds_patients_rows_says_so(plain, tmp_path):
    svm = {"learner": {"name": "svm-radial", "cost": 1, "scale": 1}}
    study = write_cohort(tmp_path, "old", {"A": 0}, 40, model=svm, validation={"scheme": "holdout"})
    results = run(study, tmp_path / "out", jobs=1)
    assert "holds the transformed values of" in load_model(results.model).privacy
    assert load_model(results.model).privacy in results.warnings
    assert "no patient's row" in load_model(plain.model).privacy
