"""Bad input gets a message that names it, with no traceback and no output."""

import shutil
import subprocess
import sys

import nibabel
import numpy as np
import pandas as pd
import pytest
from builders import study_sections, write_study

import radstudy
from radstudy.cli import main


def missing_file(sections, folder):
    sections["images"]["flair"] = "nowhere/{id}.nii.gz"
    return "nowhere/synthetic-001.nii.gz"


def unknown_key(sections, folder):
    sections["cohort"]["clinicl"] = ["age"]
    return "unknown key 'clinicl'. Did you mean 'clinical'?"


def unknown_step(sections, folder):
    sections["model"] = {"steps": ["impute", "rnk"]}
    return "no step named 'rnk'. Did you mean 'rank'?"


def unknown_column(sections, folder):
    sections["cohort"]["clinical"] = ["aeg"]
    return "no column 'aeg'. Did you mean 'age'?"


def empty_mask(sections, folder):
    source = sections["mask"]["path"]
    for case in pd.read_csv(sections["cohort"]["table"]).case_id:
        shutil.copy(source.format(id=case), folder / f"{case}.nii.gz")
    empty = nibabel.Nifti1Image(np.zeros((9, 9, 9), np.uint8), np.eye(4))
    nibabel.save(empty, folder / "synthetic-002.nii.gz")
    sections["mask"]["path"] = "{id}.nii.gz"
    return "case synthetic-002: the mask is empty"


def single_class(sections, folder):
    sections["cohort"]["include"] = {"diagnosis": "metastasis"}
    return "single class: column 'diagnosis'"


def outcome_copy(sections, folder):
    table = pd.read_csv(sections["cohort"]["table"])
    table.assign(code=table.diagnosis.str[0]).to_csv(folder / "sheet.csv", index=False)
    sections["cohort"] |= {"table": "sheet.csv", "clinical": ["age", "code"]}
    return "reproduced by the predictor 'code'"


@pytest.mark.parametrize(
    "spoil",
    [
        missing_file,
        unknown_key,
        unknown_step,
        unknown_column,
        empty_mask,
        single_class,
        outcome_copy,
    ],
)
def test_the_message_names_the_problem(spoil, demo_cohort, tmp_path, monkeypatch, capsys):
    sections = study_sections(demo_cohort)
    message = spoil(sections, tmp_path)
    study = write_study(tmp_path / "study.toml", **sections)
    before = set(tmp_path.iterdir())
    arguments = ["run", str(study), "-o", str(tmp_path / "out"), "--no-cache", "--jobs", "1"]
    monkeypatch.setattr(sys, "argv", ["radstudy", *arguments])
    with pytest.raises(SystemExit, match="1"):
        main()
    assert message in capsys.readouterr().err
    assert set(tmp_path.iterdir()) == before


def test_an_excluded_case_is_listed_with_its_reason(demo_cohort, tmp_path):
    sections = study_sections(demo_cohort)
    empty_mask(sections, tmp_path)
    sections["cohort"]["on_bad_case"] = "exclude"
    results = radstudy.run(
        write_study(tmp_path / "study.toml", **sections), tmp_path / "out", jobs=1
    )
    assert results.tables["exclusions"].to_numpy().tolist() == [
        ["synthetic-002", "the mask is empty"]
    ]
    assert "the mask is empty" in results.report.read_text("utf-8")


def test_the_command_line_starts_without_heavy_libraries():
    code = "import sys, radstudy.cli; sys.exit(bool({'numpy', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
