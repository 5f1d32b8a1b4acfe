"""Which DICOM slices form a volume, and what their values mean."""

import base64
import gzip
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from dicom_builders import item, placed, private, write_series, write_volumes
from pydicom.encaps import encapsulate
from pydicom.uid import (
    DeflatedExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    JPEGExtended12Bit,
    generate_uid,
)

import radstudy
from radstudy import RadstudyError
from radstudy.imaging.images.dicom.header import read_header
from radstudy.imaging.images.read import as_image, open_image

VOLUMES = np.random.default_rng(0).integers(1, 4000, (4, 6, 5, 4)).astype(np.uint16)
VOXELS, AFFINE = VOLUMES[0], placed("oblique")


def edit(paths, **values):
    for path in paths:
        dataset = pydicom.dcmread(path)
        for keyword, value in values.items():
            setattr(dataset, keyword, value() if callable(value) else value)
        dataset.save_as(path)


def mean_in_mask(folder, series="series", **choice):
    return (
        as_image(folder / series, **choice)
        .voxels[as_image(folder / "mask.nii.gz").voxels > 0]
        .mean()
    )


def test_the_known_cases_give_their_right_values(shared):
    cases = shared / "cases"
    means = [mean_in_mask(cases / "two-volumes", channel=channel) for channel in (0, 1)]
    assert means == pytest.approx([610.92, 2611.30], abs=0.005)
    with pytest.raises(RadstudyError, match=r"(?s)channel 0: magnitude.*channel 1: phase"):
        as_image(cases / "two-volumes/series")
    with pytest.raises(RadstudyError, match=r"(?s)magnitude or phase.*2 of 8 slices: phase"):
        as_image(cases / "mixed-slices/series")
    with pytest.warns(UserWarning, match=r"left out\s+000\.dcm"):
        assert mean_in_mask(cases / "reference-slice") == pytest.approx(610.92, abs=0.005)
    assert mean_in_mask(cases / "real-world-slope", "adc") == pytest.approx(1038.56, abs=0.005)
    assert as_image(cases / "broken-series-uid").grid.shape == (8, 20, 18)


def each(keyword, *values):
    return [{keyword: value} for value in values]


def each_private(creator, group, offset, vr, *values):
    return [private(creator, group, offset, vr, value) for value in values]


def typed(*words):
    return [["ORIGINAL", "PRIMARY", *word.split()] for word in words]


def grouped(group, **each_volume):
    ((keyword, values),) = each_volume.items()
    return [{group: [item(**{keyword: value})]} for value in values]


CLASSIC = {
    "echo time": each("EchoTime", 4.9, 12, 80),
    "close echo times": each("EchoTime", 100, 102, 104),
    "echo number": each("EchoNumbers", 1, 2),
    "inversion time": each("InversionTime", 700, 2500),
    "flip angle": each("FlipAngle", 2, 15),
    "time point": each("TemporalPositionIdentifier", 1, 2, 10),
    "component": each("ImageType", *typed("M ND", "P ND")),
    "Philips component": each("ImageType", *typed("M_FFE M FFE", "I_FFE I FFE", "R_FFE R FFE")),
    "GE component": each_private("GEMS_PARM_01", 0x43, 0x2F, "SS", 0, 1, 2),
    "no creator": [{"Manufacturer": "GE", (0x43, 0x102F): ("SS", code)} for code in (0, 1)],
    "Dixon": each("ImageType", *typed("F F DERIVED", "W W DERIVED")),
    "b-value": each("DiffusionBValue", 0, 500, 1000),
    "Siemens b-value": each_private("SIEMENS MR HEADER", 0x19, 0x0C, "IS", 0, 500, 1000),
    "Siemens name": each("SequenceName", "*ep_b0", "*ep_b500t", "*ep_b1000t"),
    "GE b-value": each_private(
        "GEMS_PARM_01", 0x43, 0x39, "IS", [1000000000, 8, 0, 0], [1000, 8, 0, 0]
    ),
    "Philips b-value": each_private("Philips Imaging DD 001", 0x2001, 0x03, "FL", 0, 1000),
    "direction": [
        {"DiffusionBValue": 1000, "DiffusionGradientOrientation": direction}
        for direction in ([0, 0, 1], [0, 1, 0], [1, 0, 0])
    ],
    "echo and component": [
        {"EchoTime": echo, "ImageType": kind} for echo in (5, 10) for kind in typed("M", "P")
    ],
    "acquisition number": each("AcquisitionNumber", 9, 10, 11),
    "trigger time": each("TriggerTime", 0, 1500),
    "midnight": [
        {"AcquisitionDate": "20200101", "AcquisitionTime": "235958.5"},
        {"AcquisitionDate": "20200102", "AcquisitionTime": "000001"},
    ],
}
ENHANCED = {
    "echo time": grouped("MREchoSequence", EffectiveEchoTime=[5, 10, 15]),
    "component": grouped("MRImageFrameTypeSequence", ComplexImageComponent=["MAGNITUDE", "PHASE"]),
    "frame type": grouped("MRImageFrameTypeSequence", FrameType=typed("T1 FAT", "T1 WATER")),
    "b-value": grouped("MRDiffusionSequence", DiffusionBValue=[0, 1000]),
    "time point": grouped("FrameContentSequence", TemporalPositionIndex=[1, 2, 3]),
    "contrast": grouped("ContrastBolusUsageSequence", ContrastBolusAgentAdministered=["NO", "YES"]),
    "legacy": grouped("UnassignedPerFrameConvertedAttributesSequence", EchoTime=[10, 90]),
    "dimension": grouped("FrameContentSequence", DimensionIndexValues=[[1, 1], [1, 2]]),
}


@pytest.mark.parametrize(
    ("frames_in_file", "traits"),
    [pytest.param(1, traits, id=name) for name, traits in CLASSIC.items()]
    + [pytest.param(99, traits, id=f"enhanced {name}") for name, traits in ENHANCED.items()]
    + [pytest.param(5, ENHANCED["echo time"], id="concatenation")],
)
def test_no_order_of_files_numbers_or_frames_changes_a_volume(frames_in_file, traits, tmp_path):
    volumes = VOLUMES[: len(traits)]
    for seed in range(3):
        folder, syntax = tmp_path / str(seed), ImplicitVRLittleEndian if seed else None
        paths = write_volumes(folder, volumes, AFFINE, traits, seed, frames_in_file, syntax)
        stored = open_image(paths[0] if seed else folder)
        np.testing.assert_array_equal(stored.volumes, volumes)
        np.testing.assert_allclose(stored.grid.affine, AFFINE, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("echo time", "echo time"),
        ("time point", "time point"),
        ("GE component", "magnitude or phase"),
        ("Siemens b-value", "b-value"),
        ("Dixon", "image type"),
    ],
)
def test_a_patchwork_of_two_volumes_is_refused(name, cause, tmp_path):
    paths = write_volumes(tmp_path, VOLUMES[:2], AFFINE, CLASSIC[name][:2])
    for path in paths[:2] + paths[8:]:
        path.unlink()
    with pytest.raises(RadstudyError, match=f"do not form whole volumes: they differ in {cause}"):
        as_image(tmp_path)


def test_a_slice_that_one_volume_lacks_is_refused(tmp_path):
    write_volumes(tmp_path, VOLUMES[:2], placed(), CLASSIC["component"])[-1].unlink()
    with pytest.raises(RadstudyError, match=r"missing at 55\.0 mm from one of its 2 volumes"):
        as_image(tmp_path, channel=0)


def test_volumes_that_only_instance_numbers_tell_apart_are_refused(tmp_path):
    paths = write_volumes(tmp_path, VOLUMES[:2], AFFINE, [{}, {}])
    edit(paths, InstanceNumber=iter(range(12)).__next__)
    with pytest.raises(RadstudyError, match="says which belong together"):
        as_image(tmp_path, channel=0)


def test_what_varies_within_one_acquisition_does_not_split_it(tmp_path):
    paths = write_series(tmp_path, VOXELS, AFFINE, EchoTime=102, RepetitionTime=500)
    edit(paths[::2], EchoTime=103.2, RepetitionTime=533, AcquisitionNumber=2)
    edit(paths, TriggerTime=iter(range(6)).__next__)
    edit(paths, TemporalPositionIdentifier=iter(range(6)).__next__)
    np.testing.assert_array_equal(as_image(tmp_path).voxels, VOXELS)


def test_each_channel_has_its_own_acquisition(tmp_path):
    write_volumes(tmp_path, VOLUMES[:3], AFFINE, ENHANCED["echo time"], frames_in_file=99)
    assert [open_image(tmp_path).acquisition(n)["TE (ms)"] for n in range(3)] == [5, 10, 15]


def test_only_a_lone_picture_in_another_plane_is_left_out(tmp_path):
    series = {"SeriesInstanceUID": "1.2.3"}
    write_series(tmp_path, VOXELS, placed(), **series)
    write_series(tmp_path / "other", VOXELS[:1, :3], placed("sagittal"), **series)
    with pytest.warns(UserWarning, match="left out"):
        np.testing.assert_array_equal(as_image(tmp_path).voxels, VOXELS)
    write_series(tmp_path / "other", VOXELS[:2, :3], placed("sagittal"), **series)
    with pytest.raises(RadstudyError, match="differ in size, orientation"):
        as_image(tmp_path)


@pytest.mark.parametrize(
    ("slip", "cause"),
    [({"PixelSpacing": [2, 2]}, "pixel size"), ({"ImagePositionPatient": None}, "be placed")],
)
def test_an_odd_last_slice_is_not_taken_for_a_picture(slip, cause, tmp_path):
    edit(write_series(tmp_path, VOXELS, AFFINE)[-1:], **slip)
    with pytest.raises(RadstudyError, match=cause):
        as_image(tmp_path)


@pytest.mark.parametrize(
    "broken",
    [
        {"SeriesInstanceUID": ""},
        {"SeriesInstanceUID": generate_uid},
        dict.fromkeys(
            ["SeriesInstanceUID", "StudyInstanceUID", "FrameOfReferenceUID"], generate_uid
        ),
    ],
)
def test_series_whose_uids_are_broken_stay_whole_and_apart(broken, tmp_path):
    for number in (0, 1):
        paths = write_series(tmp_path, VOLUMES[number], AFFINE, SeriesNumber=number + 4)
        edit(paths, **broken)
    np.testing.assert_array_equal(as_image(tmp_path, series=4).voxels, VOLUMES[0])
    np.testing.assert_array_equal(as_image(paths[2]).voxels, VOLUMES[1])


def test_a_single_slice_needs_a_thickness(tmp_path):
    edit(write_series(tmp_path, VOXELS[:1], AFFINE), SliceThickness=None)
    with pytest.raises(RadstudyError, match="no voxel size"):
        as_image(tmp_path)


def test_check_names_a_file_that_is_left_out_but_no_result_does(shared, tmp_path):
    (tmp_path / "cases.csv").write_text("id\nreference-slice\n")
    folder = (shared / "cases/{id}").as_posix()
    (study := tmp_path / "study.toml").write_text(
        f"""cohort = {{ table = "cases.csv", id = "id" }}
        images = {{ t1ce = "{folder}/series" }}
        mask = {{ path = "{folder}/mask.nii.gz" }}
        preprocess = {{ normalize = "none" }}"""
    )
    assert "000.dcm" in radstudy.check(study, jobs=1).warnings[0]
    notes = " ".join(radstudy.extract(study, jobs=1).attrs["notes"])
    assert "left out" in notes and "000.dcm" not in notes


def siemens(text):
    return private("SIEMENS CSA HEADER", 0x29, 0x20, "OB", text)


@pytest.mark.parametrize(
    "count",
    [
        {"ImagesInAcquisition": 6},
        {"ImagesInAcquisition": 6, "ImageType": ["DERIVED", "PRIMARY", "AXIAL"]},
        private("GEMS_RELA_01", 0x21, 0x4F, "SS", 6),
        private("GEMS_RELA_01", 0x21, 0x4F, "SS", 3) | {"ImagesInAcquisition": 6},  # interpolated
        private("Philips Imaging DD 001", 0x2001, 0x18, "SL", 6),
        siemens(b"sKSpace.lImagesPerSlab = 64\nsSliceArray.lSize = 6\n"),
        siemens(b"sKSpace.lImagesPerSlab\t = \t6\nsSliceArray.lSize = 1\n")
        | {"MRAcquisitionType": "3D"},
    ],
)
def test_lost_end_slices_are_noticed_by_the_count_in_the_header(count, tmp_path):
    paths = write_volumes(tmp_path, VOLUMES[:1], AFFINE, [count])
    assert as_image(tmp_path).grid.shape[0] == 6
    for path in paths[4:]:
        path.unlink()
    with pytest.raises(RadstudyError, match="it has 4 slices, but its header counts 6"):
        as_image(tmp_path)


@pytest.mark.parametrize("frames_in_file", [1, 2])
def test_lost_first_slices_are_noticed_by_their_place_in_the_stack(frames_in_file, tmp_path):
    paths = write_volumes(tmp_path, VOLUMES[:1], AFFINE, [{}], None, frames_in_file)
    if frames_in_file == 1:
        edit(paths, InStackPositionNumber=iter(range(1, 7)).__next__)
    paths[0].unlink()
    with pytest.raises(RadstudyError, match="slices are missing"):
        as_image(tmp_path)


@pytest.mark.parametrize(
    ("facts", "is_whole"),
    [
        ({"ImagesInAcquisition": 176, "ImageType": ["DERIVED", "SECONDARY", "REFORMATTED"]}, True),
        ({"ImagesInAcquisition": 12, "EchoNumbers": 2}, True),
        ({"ImagesInAcquisition": 3}, True),
        ({"ImagesInAcquisition": 12}, False),
    ],
)
def test_a_count_of_something_else_refuses_nothing(facts, is_whole, tmp_path):
    write_series(tmp_path, VOXELS, AFFINE, **facts)
    if is_whole:
        assert as_image(tmp_path).grid.shape[0] == 6
    else:
        with pytest.raises(RadstudyError, match="counts 12"):
            as_image(tmp_path)


def mapping(first=0, last=4095, **values):
    made = item(**{f"RealWorldValue{name}": value for name, value in values.items()})
    made.add_new("RealWorldValueFirstValueMapped", "US", first)
    made.add_new("RealWorldValueLastValueMapped", "US", last)
    return made


def real_world(*mappings):
    return {"RealWorldValueMappingSequence": list(mappings)}


def modality_table():
    table = item()
    table.add_new("LUTDescriptor", "US", [2000, 1000, 16])
    table.add_new("LUTData", "US", list(range(0, 6000, 3)))
    return {"ModalityLUTSequence": [table]}


@pytest.mark.parametrize("frames_in_file", [1, 99])
@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (real_world(mapping(Slope=1.5, Intercept=2)), 1.5 * VOXELS + 2),
        (
            real_world(mapping(Slope=1.5, Intercept=2))
            | {"RescaleSlope": 7, "RescaleIntercept": 1},
            1.5 * VOXELS + 2,
        ),
        (real_world(mapping(LUTData=np.sqrt(np.arange(4096)).tolist())), np.sqrt(VOXELS * 1.0)),
        (
            real_world(mapping(0, 999, Slope=2), mapping(1000, 2999, Slope=3)),
            np.select([VOXELS < 1000, VOXELS < 3000], [2.0 * VOXELS, 3.0 * VOXELS], np.nan),
        ),
        (modality_table(), 3 * (VOXELS.clip(1000, 2999) - 1000)),
    ],
)
def test_values_are_in_real_units(facts, expected, frames_in_file, tmp_path):
    write_volumes(tmp_path, VOLUMES[:1], AFFINE, [facts], frames_in_file=frames_in_file)
    np.testing.assert_allclose(as_image(tmp_path).voxels, expected)


def test_a_parametric_map_of_floats_is_mapped(tmp_path):
    (path,) = write_volumes(tmp_path, VOLUMES[:1], AFFINE, [{}], frames_in_file=99)
    dataset = pydicom.dcmread(path)
    dataset.FloatPixelData = (dataset.pixel_array / 8).astype("<f4").tobytes()
    del dataset.PixelData, dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation
    dataset.BitsAllocated, dataset.SOPClassUID = 32, "1.2.840.10008.5.1.4.1.1.30"
    dataset.SharedFunctionalGroupsSequence[0].update(real_world(mapping(0, 1, Slope=1e-6)))
    dataset.save_as(path)
    np.testing.assert_allclose(as_image(path).voxels, VOXELS / 8e6)


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        (real_world(mapping(Slope=1), mapping(Slope=1e-3)), "mappings that disagree"),
        ({"PhotometricInterpretation": "PALETTE COLOR"}, "picture in colour"),
        ({"PhotometricInterpretation": "MONOCHROME1"}, "inverted"),
    ],
)
def test_values_without_one_meaning_are_refused(facts, cause, tmp_path):
    edit(write_series(tmp_path, VOXELS, AFFINE), **facts)
    with pytest.raises(RadstudyError, match=cause):
        as_image(tmp_path)


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_bits_above_those_stored_are_ignored(dtype, tmp_path):
    paths = write_series(tmp_path, (VOXELS | 0x5000).astype(dtype), AFFINE)
    edit(paths, BitsStored=12, HighBit=11)
    expected = [pydicom.dcmread(path).pixel_array for path in paths]
    np.testing.assert_array_equal(as_image(tmp_path).voxels, expected)
    assert np.max(expected) < 4096


RAMP = np.add.outer(np.arange(8), np.arange(8)) * 200 + 500
RAMP_AS_JPEG = base64.b64decode(  # by libjpeg-turbo, with 12 bits and a quality of 100
    "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
    "AQEBAQEBAQEBAQEBAQEBAQEBAQH/wQALDAAIAAgBAREA/8QAFAABAAAAAAAAAAAAAAAAAAAAC//EABsQAAEEAwAAAAAA"
    "AAAAAAAAAAwAKTlHV2V1/9oACAEBAAA/ADXwcIHCiCaCwbRvC0S//9k="
)


def test_twelve_bit_jpeg_is_read_and_its_loss_recorded(tmp_path):
    for path in write_series(tmp_path, np.zeros((2, 8, 8), np.uint16), AFFINE):
        dataset = pydicom.dcmread(path)
        dataset.update({"BitsStored": 12, "HighBit": 11, "PixelData": encapsulate([RAMP_AS_JPEG])})
        dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
        dataset.file_meta.TransferSyntaxUID = JPEGExtended12Bit
        dataset.save_as(path)
    with pytest.warns(UserWarning, match="compressed with loss"):
        np.testing.assert_allclose(as_image(tmp_path).voxels, [RAMP, RAMP], atol=1)
    assert open_image(tmp_path).acquisition()["lossy compression"] == "yes"


def test_loss_is_recorded_after_a_series_was_decompressed(tmp_path):
    syntax, facts = DeflatedExplicitVRLittleEndian, {"LossyImageCompression": "01"}
    write_volumes(tmp_path, VOLUMES[:1], AFFINE, [facts], syntax=syntax)
    with pytest.warns(UserWarning, match="compressed with loss"):
        np.testing.assert_array_equal(as_image(tmp_path).voxels, VOXELS)


def assert_same_elements(ours, theirs):
    for element in theirs:
        if element.is_private or element.is_empty or element.keyword not in KEYWORDS:
            continue
        values = list(element.value) if element.VM > 1 else [element.value]
        if element.VR == "SQ":
            for own, other in zip(ours.items(element.keyword), element.value, strict=True):
                assert_same_elements(own, other)
        elif element.VR in ("DS", "IS", "FD", "FL", "US", "UL", "SL"):
            assert ours.numbers(element.keyword) == tuple(map(float, values))
        elif element.VR in ("UI", "CS", "LO", "PN") and element.VM == 1:
            assert ours.text(element.keyword).rstrip("=") == str(element.value).strip()


KEYWORDS = set(pydicom.datadict.keyword_dict) - {""}
PYDICOM_FILES = Path(pydicom.__file__).parent / "data"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    [
        *("MR_small", "MR_small_implicit", "MR_small_bigendian", "ExplVR_BigEndNoMeta"),
        *("ExplVR_LitEndNoMeta", "image_dfl", "nested_priv_SQ", "UN_sequence", "rtstruct"),
        *("liver_1frame", "JPEG2000", "examples_overlay", "chrH31", "chrRuss", "chrX1"),
    ],
)
def test_headers_are_read_as_pydicom_reads_them(name):
    path = next(PYDICOM_FILES.glob(f"*/{name}.dcm"))
    assert_same_elements(read_header(path)[0], pydicom.dcmread(path, force=True))


def test_a_real_enhanced_file_is_one_volume(tmp_path):
    packed = Path(nibabel.__file__).parent / "nicom/tests/data/philips_mprage.dcm.gz"
    (tmp_path / "a").write_bytes(gzip.decompress(packed.read_bytes()))
    stored = open_image(tmp_path / "a")
    assert (stored.volume_count, stored.grid.shape) == (1, (176, 256, 256))
    np.testing.assert_allclose(stored.grid.spacing, 1, atol=1e-3)
    file, frame = stored.firsts[0]
    assert file.judge(frame.traits).kind == "t1"
