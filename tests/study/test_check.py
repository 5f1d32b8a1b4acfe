"""A cohort's files, from `check` to features: regions, lesions, duplicates and bad cases."""

import pickle
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import SimpleITK
from builders import study_sections, write_study
from dicom_builders import placed, rectangle, write_nifti, write_rtstruct, write_series

import radstudy
from radstudy.cli import main
from radstudy.imaging.images import nifti
from radstudy.runtime.cache import Cache
from radstudy.runtime.workers import Workers
from radstudy.study.cases.training import training_cohort
from radstudy.study.file.schema import read_study

AFFINE = placed("axial", (1.0, 1.0, 1.0))
SHAPE = (12, 30, 30)
FEW = {"preprocess": {"normalize": "none"}}


def scan(seed):
    return np.random.default_rng(seed).integers(100, 900, SHAPE).astype(np.int16)


def labelled(*boxes):
    mask = np.zeros(SHAPE, np.uint8)
    for label, box in boxes:
        mask[box] = label
    return mask


LARGE, SMALL = np.s_[3:8, 4:10, 4:10], np.s_[4:7, 20:24, 20:23]
AROUND_LARGE, AROUND_SMALL = np.s_[2:9, 2:12, 2:12], np.s_[1:10, 15:29, 15:29]


def cohort_of(folder, rows, masks, **mask):
    """The sections of a study with a scan for each mask."""
    pd.DataFrame(rows).to_csv(folder / "sheet.csv", index=False)
    for number, (name, voxels) in enumerate(masks.items()):
        write_nifti(folder / f"{name}_t1.nii.gz", scan(number), AFFINE)
        write_nifti(folder / f"{name}_seg.nii.gz", voxels, AFFINE)
    key = "{patient}" if "patient" in rows else "{id}"
    return FEW | {
        "cohort": {"table": "sheet.csv", "id": "id"},
        "images": {"t1": f"{key}_t1.nii.gz"},
        "mask": {"path": f"{key}_seg.nii.gz"} | mask,
    }


def extract(folder, sections):
    return radstudy.extract(write_study(folder / "study.toml", **sections), jobs=1, cache=False)


def test_the_largest_lesion_keeps_only_its_own_oedema(tmp_path):
    mask = labelled((2, AROUND_LARGE), (2, AROUND_SMALL), (1, LARGE), (1, SMALL))
    regions = {"oedema": [2], "core": [1]}
    sections = cohort_of(tmp_path, {"id": ["a"]}, {"a": mask}, regions=regions, lesions="largest")
    row = extract(tmp_path, sections).iloc[0]
    assert row.t1_core_stat_mean == pytest.approx(scan(0)[LARGE].mean())
    assert row.oedema_morph_vol_approx == 7 * 10 * 10 - 5 * 6 * 6


def test_lesions_are_tied_to_rows_by_label_and_never_by_order(tmp_path):
    rows = {"id": ["a2", "a7", "a9"], "patient": "a", "lesion": [2, 7, 9]}
    mask = labelled((7, LARGE), (2, SMALL))
    sections = cohort_of(tmp_path, rows, {"a": mask}, lesions={"column": "lesion"})
    with pytest.raises(radstudy.RadstudyError, match=r"case a9: the mask has no lesion 9.* 2, 7"):
        extract(tmp_path, sections)
    sections["cohort"]["on_bad_case"] = "exclude"
    means = extract(tmp_path, sections).t1_tumour_stat_mean
    assert means.tolist() == pytest.approx([scan(0)[SMALL].mean(), scan(0)[LARGE].mean()])


def test_regions_are_unions_and_differences_of_several_files(tmp_path):
    sections = cohort_of(tmp_path, {"id": ["a"]}, {"a": labelled((1, LARGE), (4, SMALL))})
    write_nifti(tmp_path / "a_flair.nii.gz", labelled((255, AROUND_LARGE))[:10], AFFINE)
    sections["mask"] = {
        "path": {"seg": "{id}_seg.nii.gz", "lesion": "{id}_fl*.nii.gz"},
        "regions": {
            "core": ["seg:1", "seg:4"],
            "oedema": {"of": "lesion", "minus": "core"},
            "whole": ["oedema", "core"],
            "necrosis": ["seg:3"],
        },
    }
    row = extract(tmp_path, sections).iloc[0]
    assert [row[f"{name}_morph_vol_approx"] for name in ("core", "oedema", "whole")] == [
        216,
        520,
        736,
    ]
    assert np.isnan(row.t1_necrosis_stat_mean)


def test_another_years_labels_are_refused(tmp_path):
    mask = labelled((2, AROUND_LARGE), (3, LARGE), (1, SMALL))
    with pytest.raises(radstudy.RadstudyError, match="has 3 in its place"):
        extract(tmp_path, cohort_of(tmp_path, {"id": ["a"]}, {"a": mask}, regions={"core": [1, 4]}))


def test_a_quantitative_map_is_not_normalised_and_heads_are_not_mixed(demo_cohort, tmp_path):
    sections = study_sections(demo_cohort)
    sections["cohort"]["include"] = {"case_id": ["synthetic-001", "synthetic-002"]}
    sections["images"] = {"adc": sections["images"]["t1ce"]}
    files = [sections["images"]["adc"], sections["mask"]["path"]]
    region, labels = next(iter(sections["mask"]["regions"].items()))
    raw = radstudy.extract(
        *(file.format(id="synthetic-001") for file in files), labels=labels, resample=1.0
    )
    assert extract(tmp_path, sections)[f"adc_{region}_stat_mean"][0] == pytest.approx(raw.stat_mean)

    for case, background in (("synthetic-001", 0), ("synthetic-002", 30)):
        image = SimpleITK.ReadImage(files[0].format(id=case))
        SimpleITK.WriteImage(
            SimpleITK.AdditiveGaussianNoise(image, background, 2 * background, 1),
            tmp_path / f"{case}.nii",
        )
    sections["images"] = {"t1ce": "{id}.nii"}
    del sections["outcome"]
    (problem,) = radstudy.check(write_study(tmp_path / "study.toml", **sections), jobs=1).problems
    assert problem.startswith("case synthetic-002: t1ce: it is not skull-stripped")


def test_padding_between_ids_and_folders_is_named(tmp_path):
    sections = cohort_of(tmp_path, {"id": [7]}, {"007": labelled((1, LARGE))})
    with pytest.raises(
        radstudy.RadstudyError, match=r"(?s)padding.*'007_t1.nii.gz', not '7_t1.nii.gz'"
    ):
        extract(tmp_path, sections)


def test_a_reason_for_the_report_has_no_path_and_no_dicom_text(tmp_path):
    (tmp_path / "sheet.csv").write_text("id\na\nb\nc\nd\n")
    outline = [rectangle(n, (4, 10), (4, 10)) for n in range(3, 8)]
    for seed, case in enumerate("abc"):
        write_series(tmp_path / case, scan(seed), AFFINE, SeriesDescription="T1 Testname")
        write_rtstruct(
            tmp_path / case / "rs", {"Testname" if case == "b" else "gtv": outline}, AFFINE
        )
    write_series(tmp_path / "c", scan(5), AFFINE, SeriesDescription="T1 Testname again")
    features = extract(
        tmp_path,
        FEW
        | {
            "cohort": {"table": "sheet.csv", "id": "id", "on_bad_case": "exclude"},
            "images": {"t1": {"path": "{id}", "series": "t1*"}},
            "mask": {"path": "{id}", "regions": {"core": "GTV"}},
        },
    )
    assert features.t1_core_stat_mean.tolist() == pytest.approx([scan(0)[LARGE].mean()])
    reasons = features.attrs["excluded"]
    assert list(reasons) == ["b", "c", "d"]
    assert not [why for why in reasons.values() if "Testname" in why or str(tmp_path) in why]


@pytest.fixture
def copied(demo_cohort, tmp_path):
    shutil.copytree(
        demo_cohort.parent, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*")
    )
    return tmp_path / demo_cohort.name


def test_check_and_run_list_every_problem_at_once(copied, monkeypatch, capsys):
    folder, sections = copied.parent, study_sections(copied)
    table = pd.read_csv(sections["cohort"]["table"], dtype=str)
    table.loc[0, "age"], table.loc[23, "case_id"] = ">89", "synthetic-023"
    table.assign(code=table.diagnosis.str[0]).to_csv(sections["cohort"]["table"], index=False)
    sections["cohort"]["clinical"] = ["age", "code"]
    (folder / "images/synthetic-002_flair.nii.gz").unlink()
    write_nifti(folder / "images/synthetic-002_seg.nii.gz", labelled(), AFFINE)
    content = bytearray((damaged := folder / "images/synthetic-005_t1ce.nii.gz").read_bytes())
    content[-2000] ^= 1
    damaged.write_bytes(content)
    study = write_study(folder / "spoiled.toml", **sections)
    for command in (["check"], ["run", "-o", str(folder / "out")]):
        monkeypatch.setattr(sys, "argv", ["radstudy", *command, str(study), "--jobs", "1"])
        with pytest.raises(SystemExit, match="1"):
            main()
        shown = "".join(capsys.readouterr())
        for problem in (
            "'>89' in row 2",
            "duplicate id: 'synthetic-023' in row 24",
            "reproduced by the predictor 'code'",
            "case synthetic-002: flair: there is no such file",
            "the mask is empty",
            "case synthetic-005: t1ce: it is cut short or damaged",
        ):
            assert problem in shown


def test_one_image_under_two_ids_is_one_patient_and_each_file_is_inflated_once(copied, monkeypatch):
    folder, sections = copied.parent, study_sections(copied)
    for name in ("t1ce", "flair", "seg"):
        image = SimpleITK.DICOMOrient(
            SimpleITK.ReadImage(folder / f"images/synthetic-003_{name}.nii.gz"), "SRA"
        )
        SimpleITK.WriteImage(
            SimpleITK.Cast(image, SimpleITK.sitkFloat32),
            folder / f"images/synthetic-011_{name}.nii.gz",
        )
    result = radstudy.check(copied, jobs=1, cache=False)
    assert not result.problems
    assert "synthetic-003 = synthetic-011" in str(result)
    assert dict(result.readings)["age"].startswith("clinical, number")

    inflated, inflate = [], nifti._inflated
    monkeypatch.setattr(nifti, "_inflated", lambda *given: inflated.append(1) or inflate(*given))
    cohort = training_cohort(read_study(copied), Workers(1), Cache())
    assert len(inflated) == 24 * (len(sections["images"]) + 1)
    assert cohort.data.patient[2] == cohort.data.patient[10]
    assert len(set(cohort.data.patient)) == 23
    assert len(pickle.dumps(cohort.extraction.cases["synthetic-001"])) < 100_000


def test_lesions_of_one_patient_and_copied_rows_share_a_patient(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 10))).add_prefix("f")
    table.iloc[39] = table.iloc[0]
    table = table.assign(patient=[f"{'Pp'[n % 2]}{n // 2}" for n in range(40)], y=np.arange(40) % 2)
    table.to_csv(tmp_path / "sheet.csv", index=False)
    cohort = {"table": "sheet.csv", "patient": "patient", "feature_columns": "f*"}
    study = write_study(
        tmp_path / "s.toml", cohort=cohort, outcome={"label": {"column": "y", "positive": 1}}
    )
    patient = training_cohort(read_study(study), Workers(1), Cache()).data.patient
    assert (patient[::2] == patient[1::2]).all()
    assert patient[0] == patient[39]
    assert len(set(patient)) == 19


def test_a_locked_model_repeats_the_choice_of_lesion(tmp_path):
    ids = [f"c{n}" for n in range(20)]
    masks = dict.fromkeys(ids, labelled((1, LARGE), (1, SMALL)))
    sections = cohort_of(tmp_path, {"id": ids, "y": np.arange(20) % 2}, masks, lesions="largest")
    for number, case in enumerate(ids):
        write_nifti(
            tmp_path / f"{case}_t1.nii.gz", scan(number) + np.int16(number % 2 * 90), AFFINE
        )
    outcome = {"label": {"column": "y", "positive": 1}}
    study = write_study(tmp_path / "s.toml", **sections, outcome=outcome, validation={"repeats": 1})
    model = radstudy.run(study, tmp_path / "out", jobs=1).model
    scores = radstudy.predict(model, study, jobs=1).score
    assert scores.nunique() > 2
    del sections["mask"]["lesions"]
    write_nifti(
        tmp_path / "c0_seg.nii.gz", labelled((1, LARGE), (1, np.s_[9:11, 14:20, 14:20])), AFFINE
    )
    again = radstudy.predict(model, write_study(tmp_path / "new.toml", **sections), jobs=1).score
    pd.testing.assert_series_equal(again, scores)
    sections["mask"]["lesions"] = "together"
    with pytest.raises(radstudy.RadstudyError, match="made with largest"):
        radstudy.predict(model, write_study(tmp_path / "new.toml", **sections), jobs=1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": {"steps": ["icc-filter", "impute"]}}, "two features.perturbations"),
        (
            {"model": {"steps": ["impute", {"name": "keep", "regions": "liver"}]}},
            "no column matches",
        ),
        (
            {"model": {"feature_sets": [{"sequences": ["adc"]}]}},
            "the feature set .* cannot be used",
        ),
        ({"cohort": {"volume": "size"}}, "no column 'size'"),
        ({"cohort": {"exclude": "*"}}, "the study has no predictors"),
        ({"analyses": ["signature"]}, "'signature' cannot be used with a binary outcome"),
    ],
)
def test_check_finds_what_run_refuses_before_any_measuring(
    changes, message, demo_cohort, tmp_path, monkeypatch
):
    sections = study_sections(demo_cohort)
    sections |= changes | {"cohort": sections["cohort"] | changes.get("cohort", {})}
    study = write_study(tmp_path / "study.toml", **sections)
    monkeypatch.setattr("radstudy.study.cases.training.gather_images", None)
    monkeypatch.setattr(
        "radstudy.study.cases.training.inspect_images", lambda _, cases, *rest: cases
    )
    (problem,) = radstudy.check(study, jobs=1).problems
    with pytest.raises(radstudy.RadstudyError, match=message) as refusal:
        radstudy.run(study, tmp_path / "out", jobs=1)
    assert str(refusal.value) == problem
