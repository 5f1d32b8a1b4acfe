"""`convert` keeps people, scans and batches apart, and `init` names only a sure sequence."""

import json
import subprocess
import sys
import tomllib

import numpy as np
import pandas as pd
import pytest
from dicom_builders import (
    item,
    placed,
    rectangle,
    write_nifti,
    write_rtstruct,
    write_series,
    write_volumes,
)

import radstudy
from radstudy import RadstudyError
from radstudy.imaging.images.read import as_image

VOLUMES = np.random.default_rng(0).integers(1, 4000, (2, 4, 8, 8)).astype(np.uint16)
VOXELS, AFFINE = VOLUMES[0], placed()
GTV = {"GTV": [rectangle(index, (2, 6), (2, 6)) for index in (1, 2)]}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def convert(source="export", output="out", **options):
    return radstudy.convert(source, output, jobs=1, **options).series


@pytest.mark.parametrize("broken", ["uid_per_slice", "no uid"])
def test_a_series_with_broken_uids_is_one_volume(broken, shared, tmp_path):
    export = shared / "cases/broken-series-uid"
    if broken == "no uid":
        write_series(export := tmp_path / "export", VOXELS, AFFINE, SeriesInstanceUID="")
    (file,) = convert(export).file
    assert as_image(tmp_path / "out" / file).grid.shape[0] == (4 if broken == "no uid" else 8)


def test_only_what_is_the_sequence_gets_its_kind(shared, tmp_path):
    cases = shared / "cases"
    assert list(convert(cases / "eadc", "a").kind) == ["other"]
    assert list(convert(cases / "two-volumes", "b").kind) == ["t1ce-volume0", "other-volume1"]
    convert(cases / "reference-slice", "c", lookup="lookup.csv")
    assert pd.read_csv("lookup.csv").dropna(subset="skipped").source_path.item().endswith("000.dcm")
    echoes = [{"EchoTime": 12}, {"EchoTime": 95}]
    write_volumes(tmp_path / "export", VOLUMES, AFFINE, echoes, SeriesDescription="Ax T2 dual")
    done = convert()
    assert list(done.kind) == ["other-volume0", "t2-volume1"]
    sidecar = tmp_path / "out" / done.file[1].replace(".nii.gz", ".json")
    assert json.loads(sidecar.read_text())["EchoTime"] == 0.095


def test_an_enhanced_file_states_its_contrast_in_a_sequence(tmp_path):
    agent = {"ContrastBolusAgentSequence": [item(CodeMeaning="Gadobutrol")]}
    write_volumes(
        tmp_path / "export", VOLUMES[:1], AFFINE, [{}], 0, 99, SeriesDescription="T1", **agent
    )
    assert list(convert().kind) == ["t1ce"]


@pytest.mark.parametrize(
    ("series", "frame", "is_written"),
    [
        ("1.1", "2.1", True),
        ("1.1", None, True),
        (None, "2.1", True),
        ("1.9", "2.9", False),
        ("1.9", None, False),
        (None, None, False),
    ],
)
def test_a_mask_goes_only_on_a_scan_that_it_names(series, frame, is_written, tmp_path):
    export = tmp_path / "export"
    write_series(export, VOXELS, AFFINE, SeriesInstanceUID="1.1", FrameOfReferenceUID="2.1")
    write_rtstruct(export / "rs.dcm", GTV, AFFINE, series, FrameOfReferenceUID=frame)
    mask = convert().iloc[-1]
    assert mask.kind == ("mask-gtv" if is_written else "mask")
    assert is_written or "was drawn on" in mask.skipped
    assert len(list((tmp_path / "out").glob("*/*mask*"))) == is_written


def visits(export, *people):
    for number, person in enumerate(people):
        who = {"PatientID": "ANON", "StudyInstanceUID": f"1.{number}.{len(export.name)}"}
        write_series(export / str(number), VOXELS, AFFINE, **who | person)


@pytest.mark.parametrize(
    "field", ["PatientName", "IssuerOfPatientID", "PatientBirthDate", "PatientSex"]
)
def test_two_people_with_one_id_are_not_one_patient(field, tmp_path):
    values = {"PatientBirthDate": ["19500101", "19600101"]}.get(field, ["F", "M"])
    visits(tmp_path / "export", *({field: value} for value in [*values, values[0]]))
    with pytest.raises(RadstudyError, match="--patients-by id-and-name"):
        convert()
    assert [path.name for path in tmp_path.iterdir()] == ["export"]
    assert sorted(convert(patients_by="id-and-name").patient.value_counts()) == [1, 2]
    assert convert(output="joined", patients_by="id").patient.nunique() == 1


@pytest.mark.parametrize("by", [None, "id-and-name"])
def test_one_person_written_in_two_ways_is_one_patient(by, tmp_path):
    plain = {"PatientName": "TESTNAME TESTGIVEN", "PatientBirthDate": ""}
    visits(tmp_path / "export", {"PatientName": "Testname^Testgiven^A^^"}, plain)
    assert list(convert(patients_by=by).visit) == [1, 2]


def test_pseudonyms_are_those_of_the_first_release(tmp_path):
    write_series(tmp_path / "export", VOXELS, AFFINE)
    (tmp_path / "key").write_text("0123456789abcdef")
    assert list(convert(key="key").id) == ["nzgwprxkzdnz-cbjgg"]


def test_a_second_batch_is_added_to_the_lookup(tmp_path):
    private = {"key": "key", "lookup": "lookup.csv"}
    visits(tmp_path / "a", {"PatientID": "007", "SeriesDescription": "=T1, NA"})
    visits(tmp_path / "bb", {"PatientID": "008"})
    visits(tmp_path / "ccc", {"PatientID": "007", "PatientName": "Another"})
    convert("a", "first", **private)
    first = pd.read_csv("lookup.csv", dtype=str).assign(mine="NA!")
    first.to_csv("lookup.csv", index=False)
    for _ in range(2):
        convert("bb", "second", **private)
    both = pd.read_csv("lookup.csv", dtype=str)
    assert list(both.source_patient) == ["007", "008"]
    pd.testing.assert_frame_equal(both[:1], first)
    with pytest.raises(RadstudyError, match="different names"):
        convert("ccc", "third", **private)
    with pytest.raises(RadstudyError, match="holds other files"):
        convert("bb", "first", **private)
    pd.testing.assert_frame_equal(pd.read_csv("lookup.csv", dtype=str), both)


@pytest.mark.parametrize("key", ["mine.csv", "another.key"])
@pytest.mark.parametrize("content", ["0123456789abcdef\n", "id,age\n1,54\n2,61\n"])
def test_the_lookup_replaces_neither_a_key_nor_a_sheet(key, content, tmp_path):
    write_series(tmp_path / "export", VOXELS, AFFINE)
    (tmp_path / "mine.csv").write_text(content)
    with pytest.raises(RadstudyError, match=r"overwrite the key|not a lookup"):
        convert(key=key, lookup="mine.csv")
    assert (tmp_path / "mine.csv").read_text() == content


def test_convert_goes_on_after_it_was_killed(tmp_path):
    write_series(tmp_path / "export", VOXELS, AFFINE)
    script = (
        "import os, radstudy; from radstudy.study.commands import convert as module\n"
        "module.write_sheet = lambda *_: os._exit(9)\n"
        "radstudy.convert('export', 'out', lookup='lookup.csv', jobs=1)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    (file,) = convert(lookup="lookup.csv").file
    assert list(tmp_path.rglob("*.nii.gz")) == [tmp_path / "out" / file]


def drafted(folder):
    (folder / "cases.csv").write_text("id,age\nsub-01,50\nsub-02,60\n")
    draft = radstudy.init(folder)
    return tomllib.loads(draft.path.read_text())["images"], " ".join(draft.questions)


def test_init_asks_about_a_description_that_means_two_things(tmp_path):
    for case, agent in (("sub-01", "Dotarem"), ("sub-02", "")):
        for description in ("AX T1", "AX FLAIR", "T1 post stealth"):
            facts = {"ContrastBolusAgent": agent if description == "AX T1" else ""}
            write_series(
                tmp_path / "export" / case, VOXELS, AFFINE, SeriesDescription=description, **facts
            )
    images, questions = drafted(tmp_path / "export")
    assert list(images) == ["flair"]
    assert "'AX T1'? It is not used as one, because by their headers" in questions
    assert "'T1 post stealth'" in questions


def test_init_reads_bids_entities_and_sidecars_before_words(tmp_path):
    for case in ("sub-01", "sub-02"):
        for name in ("ses-postop_T1w", "ses-postop_acq-x_T1w"):
            write_nifti(tmp_path / f"bids/{case}/ses-postop/anat/{case}_{name}.nii", VOXELS, AFFINE)
    (tmp_path / "bids/acq-x_T1w.json").write_text('{"ContrastBolusIngredient": "GADOLINIUM"}')
    images, _ = drafted(tmp_path / "bids")
    assert {name: path.partition("}_")[2] for name, path in images.items()} == {
        "t1": "ses-postop_T1w.nii",
        "t1ce": "ses-postop_acq-x_T1w.nii",
    }
