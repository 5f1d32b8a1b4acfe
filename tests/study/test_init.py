"""`init` on the folder layouts that users have, and `convert` on a DICOM export."""

import gzip
import json
import re
import tomllib

import nibabel
import numpy as np
import pandas as pd
import pytest
from builders import write_study
from dicom_builders import placed, rectangle, write_nifti, write_rtstruct, write_series

import radstudy
from radstudy.imaging.images.read import as_image

AFFINE = placed("oblique", (2.0, 2.0, 2.0))
BRATS = {"core": [1, 4], "enhancing": [4], "oedema": [2]}
FOUR = ["t1ce", "t1", "t2", "flair"]


def scan(*seed):
    voxels = np.random.default_rng(seed).integers(100, 900, (8, 12, 12)).astype(np.int16)
    return np.pad(voxels, 2)


def mask(labels):
    voxels = np.zeros((12, 16, 16), np.uint8)
    for place, label in enumerate(labels):
        voxels[4:8, 4 + 2 * place : 6 + 2 * place, 5:10] = label
    return voxels


def write_layout(folder, ids, scans, masks, labels):
    for number, case in enumerate(ids):
        fill = {"id": case, "grade": "HL"[number % 2], "session": number + 1}
        for place, pattern in enumerate(scans):
            write_nifti(folder / pattern.format(**fill), scan(number, place), AFFINE)
        for pattern in masks:
            write_nifti(folder / pattern.format(**fill), mask(labels), AFFINE)


def draft(folder, ids, table="sheet.csv"):
    """The draft's settings and questions."""
    rows = pd.DataFrame({"number": range(1, len(ids) + 1), "Case": ids, "Age": 60})
    rows.to_csv(folder / table, index=False, sep="\t" if table.endswith(".tsv") else ",")
    found = radstudy.init(folder, output=folder / "study.toml")
    return tomllib.loads(found.path.read_text("utf-8")), " ".join(found.questions)


LAYOUTS = {
    "BraTS to 2021": (
        ["Brats18_CBICA_A_1", "Brats18_TCIA_B_1"],
        [f"{{grade}}GG/{{id}}/{{id}}_{name}.nii.gz" for name in FOUR],
        ["{grade}GG/{id}/{id}_seg.nii.gz"],
        [1, 2, 4],
    ),
    "BraTS 2023": (
        ["BraTS-GLI-00002-000", "BraTS-GLI-00002-001"],
        [f"{{id}}/{{id}}-{name}.nii.gz" for name in ("t1c", "t1n", "t2w", "t2f")],
        ["{id}/{id}-seg.nii.gz"],
        [1, 2, 3],
    ),
    "UPenn-GBM": (
        ["UPENN-GBM-00001_11", "UPENN-GBM-00001_21"],
        [f"images_structural/{{id}}/{{id}}_{name}.nii.gz" for name in ("T1GD", "T1", "T2", "FLAIR")]
        + ["images_structural_unstripped/{id}/{id}_T1_unstripped.nii.gz"],
        ["automated_segm/{id}_automated_approx_segm.nii.gz"],
        [1, 2, 4],
    ),
    "UCSF-PDGM": (
        ["UCSF-PDGM-0004", "UCSF-PDGM-0005"],
        [
            f"{{id}}_nifti/{{id}}_{name}{bias}.nii.gz"
            for bias in ("", "_bias")
            for name in ("T1c", "T1", "T2", "FLAIR")
        ],
        [f"{{id}}_nifti/{{id}}_{name}_segmentation.nii.gz" for name in ("tumor", "brain")],
        [1, 2, 4],
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_public_cohort_needs_no_edit_for_its_images(name, tmp_path):
    ids, scans, masks, labels = LAYOUTS[name]
    write_layout(tmp_path, ids, scans, masks, labels)
    settings, _ = draft(tmp_path, ids)
    starred = [path.replace("{grade}GG", "*") for path in [*scans, *masks[:1]]]
    assert settings["images"] == dict(zip(FOUR, starred, strict=False))
    assert settings["mask"]["path"] == starred[-1]
    assert settings["mask"]["regions"] == {
        "core": [1, labels[2]],
        "enhancing": [labels[2]],
        "oedema": [2],
    }
    result = radstudy.check(tmp_path / "study.toml", jobs=1)
    assert not result.problems
    assert ("patient: 1 different" in str(result)) == (name in ("UPenn-GBM", "BraTS 2023"))


def test_labels_that_cannot_be_known_are_left_open_and_check_asks(tmp_path):
    ids = ["BraTS-PED-00001-000", "BraTS-PED-00002-000"]
    write_layout(tmp_path, ids, *LAYOUTS["BraTS 2023"][1:])
    settings, questions = draft(tmp_path, ids)
    assert "regions" not in settings["mask"]
    assert "What do the labels 1, 2, 3 mean?" in questions
    (problem,) = radstudy.check(tmp_path / "study.toml", jobs=1).problems
    assert "Say which to measure. It holds the labels 1, 2, 3" in problem


@pytest.mark.parametrize("four_dimensional", [True, False])
def test_the_decathlon_and_nnunet_describe_themselves(four_dimensional, tmp_path):
    ids, channels = ["BRATS_001", "BRATS_002"], {"0": "FLAIR", "1": "T1w", "2": "t1gd", "3": "T2w"}
    labels = {"0": "background", "1": "edema", "2": "non-enhancing tumor", "3": "enhancing tumour"}
    scans = [f"imagesTr/{{id}}_000{number}.nii.gz" for number in range(4)]
    write_layout(tmp_path, ids, scans, ["labelsTr/{id}.nii.gz"], [1, 2, 3])
    description = {"channel_names": channels, "labels": {v: int(k) for k, v in labels.items()}}
    if four_dimensional:
        description = {"modality": channels, "labels": labels}
        for case in ids:
            parts = [tmp_path / pattern.format(id=case) for pattern in scans]
            nibabel.save(nibabel.concat_images(parts), tmp_path / f"imagesTr/{case}.nii.gz")
            for part in parts:
                part.unlink()
    (tmp_path / "dataset.json").write_text(json.dumps(description))
    (tmp_path / "imagesTr/._BRATS_001.nii.gz").write_bytes(b"\0\5\x16\7")
    settings, _ = draft(tmp_path, ids)
    assert settings["mask"]["regions"] == {"core": [2, 3], "enhancing": [3], "oedema": [1]}
    study = tmp_path / "study.toml"
    study.write_text(study.read_text() + '[preprocess]\nspacing = false\nnormalize = "none"\n')
    row = radstudy.extract(study, jobs=1).iloc[0]
    assert row.t1ce_oedema_stat_mean == pytest.approx(scan(0, 2)[mask([1]) == 1].mean())


def test_bids_with_sessions_and_derivatives(tmp_path):
    ids, stem = ["sub-01", "sub-02"], "{id}/ses-{session}/anat/{id}_ses-{session}"
    scans = [f"{stem}_{name}.nii.gz" for name in ("ce-gad_T1w", "T1w", "FLAIR")]
    write_layout(tmp_path, ids, scans, [f"derivatives/manual/{stem}_dseg.nii.gz"], [1, 2])
    (tmp_path / "derivatives/manual/dseg.tsv").write_text("index\tname\n1\tTumor\n2\tEdema\n")
    settings, _ = draft(tmp_path, ids, "participants.tsv")
    assert settings["images"]["t1ce"] == "{id}/*/anat/{id}_*_ce-gad_T1w.nii.gz"
    assert list(settings["images"]) == ["t1ce", "t1", "flair"]
    assert settings["mask"]["regions"] == {"tumour": [1], "oedema": [2]}
    assert not radstudy.check(tmp_path / "study.toml", jobs=1).problems


def test_ids_that_lost_their_zeros_are_named(tmp_path):
    write_layout(tmp_path, ["P007", "P008"], ["{id}/t1.nii"], ["{id}/mask.nii"], [1])
    with pytest.raises(radstudy.RadstudyError, match=r"padding.*'P007' for 'P7'"):
        draft(tmp_path, ["P7", "P8"])


def test_the_shared_cohort_needs_only_its_event_value(shared, tmp_path):
    found = radstudy.init(shared / "data/brats", output=tmp_path / "study.toml")
    (question,) = found.questions
    assert "'dead' (24)" in question
    text = found.path.read_text("utf-8")
    assert tomllib.loads(text)["mask"]["regions"] == BRATS
    (problem,) = radstudy.check(found, jobs=1).problems
    assert "outcome.event needs 'value'" in problem
    found.path.write_text(
        text.replace('{ column = "status" }', '{ column = "status", value = "dead" }')
    )
    assert not radstudy.check(found, jobs=1).problems
    with pytest.raises(radstudy.RadstudyError, match="was changed after"):
        radstudy.init(shared / "data/brats", output=found.path)


@pytest.mark.parametrize(
    ("sheet", "time", "status"),
    [
        ("brats/brats2020_survival_info.csv", "Survival_days", None),
        ("ucsf-pdgm/UCSF-PDGM-metadata_v2.csv", "OS", "1-dead 0-alive"),
        (
            "upenn-gbm/UPENN-GBM_clinical_info_v2.1.csv",
            ["Survival_from_surgery_days_UPDATED", "Survival_Censor"],
            "Survival_Status",
        ),
    ],
)
def test_the_outcome_columns_of_public_sheets_are_found(sheet, time, status, shared, tmp_path):
    found = radstudy.init(tmp_path, shared / "data/tables" / sheet, tmp_path / "study.toml")
    outcome = tomllib.loads(found.path.read_text("utf-8"))["outcome"]
    assert (outcome["time"], outcome.get("event")) == (time, status and {"column": status})


@pytest.fixture
def export(tmp_path):
    """Two patients, with their names in every place where a hospital leaves them."""
    for number, patient in enumerate(["MRN4711", "MRN4712"]):
        folder = tmp_path / "export" / patient / "20190826 Testname"
        who = {
            "PatientID": patient,
            "StudyInstanceUID": f"1.2.826.0.1.77{number}",
            "InstitutionName": "Testname Clinic",
        }
        facts = who | {
            "Manufacturer": "GE Testname",
            "RepetitionTime": 1900,
            "ImageComments": "Testname",
        }
        descriptions = [
            ("Ax T1 +C Testname", "t1_mprage_post")[number],
            "AX FLAIR",
            "3-Plane Localizer",
        ]
        for place, description in enumerate(descriptions):
            series = f"1.2.826.0.1.88{number}{place}"
            write_series(
                folder / description,
                scan(number, place),
                AFFINE,
                SeriesDescription=description,
                SeriesInstanceUID=series,
                **facts,
            )
        outline = [rectangle(index, (4, 6), (5, 10)) for index in range(4, 8)]
        structures = {"GTV Testname": outline, "Testgiven": outline[:2]}
        write_rtstruct(folder / "rs.dcm", structures, AFFINE, f"1.2.826.0.1.88{number}0", **who)
    return tmp_path / "export"


def test_a_dicom_export_is_drafted_by_its_descriptions(export):
    settings, questions = draft(export, ["MRN4711", "MRN4712"])
    assert settings["images"] == {
        "t1ce": {"path": "{id}", "series": ["Ax T1 +C Testname", "t1_mprage_post"]},
        "flair": {"path": "{id}", "series": ["AX FLAIR"]},
    }
    assert "The masks have GTV Testname, Testgiven" in questions
    study = export / "study.toml"
    study.write_text(study.read_text().replace("# regions", "regions"))
    assert not radstudy.check(study, jobs=1).problems


def test_convert_keeps_the_voxels_and_nothing_that_names_a_patient(export, tmp_path):
    done = radstudy.convert(export, out := tmp_path / "out", lookup=tmp_path / "lookup.csv", jobs=1)
    for path in out.rglob("*"):
        content = path.read_bytes() if path.is_file() else b""
        content = gzip.decompress(content) if path.suffix == ".gz" else content
        secrets = rb"(?i)testname|testgiven|MRN|2019|1957|1\.2\.826|mprage|clinic"
        assert not re.search(secrets, content + str(path.relative_to(out)).encode())
    lookup = (
        pd.read_csv(tmp_path / "lookup.csv").query("source_patient == 'MRN4712'").set_index("kind")
    )
    assert lookup.skipped.dropna().to_dict() == {"localiser": "it is a localiser"}
    image = as_image(out / lookup.file["t1ce"])
    np.testing.assert_allclose(image.grid.affine[:3, 1:3], AFFINE[:3, 1:3], atol=1e-5)
    features = radstudy.extract(image, out / lookup.file["mask-gtv"])
    assert features.stat_mean == pytest.approx(scan(1, 0)[mask([1]) == 1].mean())
    sidecar = json.loads((out / lookup.file["t1ce"].replace(".nii.gz", ".json")).read_text())
    assert sidecar == {
        "Manufacturer": "GE",
        "Modality": "MR",
        "RepetitionTime": 1.9,
        "SliceThickness": 2,
    }

    same = radstudy.convert(export, tmp_path / "again", key=done.key, jobs=1).series
    pd.testing.assert_frame_equal(same, done.series)
    assert not set(radstudy.convert(export, tmp_path / "other", jobs=1).series.patient) & set(
        same.patient
    )
    radstudy.convert(export, out, jobs=1)
    (out / "cases.csv").write_text((out / "cases.csv").read_text().replace("visit", "outcome"))
    with pytest.raises(radstudy.RadstudyError, match=r"cases\.csv, which was changed"):
        radstudy.convert(export, out, jobs=1)
    radstudy.init(out, output=tmp_path / "study.toml")
    assert not radstudy.check(tmp_path / "study.toml", jobs=1).problems


def test_convert_keeps_secrets_out_of_its_folder_and_old_files_safe(export, tmp_path):
    with pytest.raises(radstudy.RadstudyError, match="must not lie in"):
        radstudy.convert(export, tmp_path / "out", lookup=tmp_path / "out/lookup.csv")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/notes.txt").write_text("mine")
    with pytest.raises(radstudy.RadstudyError, match="holds other files"):
        radstudy.convert(export, tmp_path / "out", jobs=1)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("name", "clinical", "time", "dead", "counts"),
    [
        (
            "tcga.txt",
            ["age_at_initial_pathologic_diagnosis", "gender"],
            ["death_days_to", "last_contact_days_to"],
            "Dead",
            "17 events (Dead), 23 censored",
        ),
        ("cbioportal.txt", ["SEX"], "OS_MONTHS", "1:DECEASED", "30 cases, no problems"),
    ],
)
def test_registry_sheets_are_drafted_as_downloaded(
    name, clinical, time, dead, counts, shared, tmp_path
):
    study = radstudy.init(tmp_path, shared / "cases/sheets" / name, tmp_path / "study.toml").path
    settings = tomllib.loads(study.read_text("utf-8"))
    assert (settings["cohort"]["clinical"], settings["outcome"]["time"]) == (clinical, time)
    settings["outcome"]["event"]["value"] = dead
    result = radstudy.check(write_study(study, **settings))
    assert not result.problems
    assert counts in str(result)


def test_feature_tables_beside_the_sheet_are_offered(tmp_path):
    rng, ids = np.random.default_rng(0), [f"p{n}" for n in range(20)]
    pd.DataFrame({"glcm_Id": rng.random(20), "ID": ids, "Age": 60}).to_csv(
        tmp_path / "clinical.csv", index=False
    )
    (tmp_path / "features").mkdir()
    for name, rows in (("a.csv", ids), ("features/b.csv", ids[3:]), ("unrelated.csv", range(9))):
        table = pd.DataFrame(rng.random((len(rows), 5)), rows).add_prefix(name[-5])
        table.to_csv(tmp_path / name, index_label="Subject")
    (tmp_path / "notes.txt").write_text("Scanned in May.")
    study = radstudy.init(tmp_path, tmp_path / "clinical.csv", tmp_path / "study.toml").path
    assert tomllib.loads(study.read_text())["cohort"]["feature_tables"] == [
        "a.csv",
        "features/b.csv",
    ]
    assert radstudy.extract(study).shape == (20, 11)
