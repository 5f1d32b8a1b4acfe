"""Units, voxel sizes and sidecars of image files, and the formats beside single-file NIfTI."""

import gzip
import json

import nibabel
import numpy as np
import pytest
from dicom_builders import placed, write_nifti

from radstudy import RadstudyError
from radstudy.imaging.images.read import as_image, open_image

VOXELS = np.random.default_rng(0).integers(0, 900, (4, 5, 6)).astype(np.int16)
VOXELS[0, 0, 0] = np.frombuffer(b"\x1f\x8b", "<i2")[0]  # a bare .img then begins as gzip does


@pytest.fixture
def nifti(tmp_path):
    return nibabel.load(write_nifti(tmp_path / "plain.nii", VOXELS, placed("oblique")))


@pytest.mark.parametrize(
    ("kind", "saved", "opened"),
    [
        (nibabel.Nifti1Pair, "a.img", "a.hdr"),
        (nibabel.Nifti1Pair, "a.img", "a.img"),
        (nibabel.Nifti2Pair, "a.img", "a.hdr"),
        (nibabel.Nifti1Pair, "a.img.gz", "a.img.gz"),
        (nibabel.MGHImage, "a.mgz", "a.mgz"),
        (nibabel.MGHImage, "a.mgh", "a.mgh"),
    ],
)
def test_pairs_and_mgh_are_read_as_their_nifti(kind, saved, opened, nifti, tmp_path):
    kind(VOXELS.T, nifti.affine).to_filename(tmp_path / saved)
    image, before = as_image(tmp_path / opened), open_image(tmp_path / opened).digest()
    np.testing.assert_array_equal(image.voxels, VOXELS)
    np.testing.assert_allclose(image.grid.affine, placed("oblique"), atol=1e-4)
    kind(VOXELS.T + 1, nifti.affine).to_filename(tmp_path / saved)
    assert open_image(tmp_path / opened).digest() != before
    (tmp_path / saved).write_bytes((tmp_path / saved).read_bytes()[:-60])
    with pytest.raises(RadstudyError, match="damaged"):
        as_image(tmp_path / opened)


@pytest.mark.parametrize(("lost", "opened"), [("img", "hdr"), ("hdr", "img")])
def test_half_a_pair_is_refused(lost, opened, nifti, tmp_path):
    nibabel.Nifti1Pair(VOXELS.T, nifti.affine).to_filename(tmp_path / "a.img")
    (tmp_path / f"a.{lost}").unlink()
    with pytest.raises(RadstudyError, match=rf"the \.{lost} file .* is not beside it"):
        as_image(tmp_path / f"a.{opened}")


def test_plain_analyze_is_refused_for_its_lack_of_orientation(nifti, tmp_path):
    nibabel.AnalyzeImage(VOXELS.T, nifti.affine).to_filename(tmp_path / "a.img")
    with pytest.raises(RadstudyError, match="Analyze, which has no orientation"):
        as_image(tmp_path / "a.hdr")


def test_mgh_without_valid_geometry_is_refused(nifti, tmp_path):
    content = bytearray(nibabel.MGHImage(VOXELS.T, nifti.affine).to_bytes())
    content[28:30] = b"\0\0"
    (tmp_path / "a.mgz").write_bytes(gzip.compress(content))
    with pytest.raises(RadstudyError, match="no voxel size"):
        as_image(tmp_path / "a.mgz")


@pytest.mark.parametrize(("qform", "sform"), [(0, 0), (1, 0), (0, 1)])
def test_a_pixdim_of_zero_is_refused_unless_the_sform_gives_the_size(qform, sform, nifti, tmp_path):
    header = nifti.header.copy()
    header["qform_code"], header["sform_code"], header["pixdim"][3] = qform, sform, 0
    path = tmp_path / "zero.nii"
    path.write_bytes(header.binaryblock + (tmp_path / "plain.nii").read_bytes()[348:])
    if sform:
        np.testing.assert_allclose(as_image(path).grid.spacing, [3, 0.9, 0.8], rtol=1e-6)
    else:
        with pytest.raises(RadstudyError, match="no voxel size: its pixdim is 0"):
            as_image(path)


def nrrd(folder, *lines):
    fields = ["NRRD0004", "type: short", "dimension: 3", "sizes: 6 5 4", "endian: little", *lines]
    header = "\n".join([*fields, "encoding: raw", "", ""])
    (folder / "a.nrrd").write_bytes(header.encode() + VOXELS.astype("<i2").tobytes())
    return folder / "a.nrrd"


def meta_image(folder, *lines):
    fields = ["ObjectType = Image", "NDims = 3", *lines, "DimSize = 6 5 4"]
    header = "\n".join([*fields, "ElementType = MET_SHORT", "ElementDataFile = LOCAL", ""])
    (folder / "a.mha").write_bytes(header.encode() + VOXELS.astype("<i2").tobytes())
    return folder / "a.mha"


IN_SPACE = ("space: LPS", "space directions: (1,0,0) (0, 2, 0) (0,0,3)", "space origin: (4,5,6)")


@pytest.mark.parametrize(
    ("unit", "mm"), [("mm", 1), ("", 1), ("cm", 10), ("m", 1000), ("microns", 1e-3), ("µm", 1e-3)]
)
def test_nrrd_lengths_are_in_their_stated_unit(unit, mm, tmp_path):
    units = f'"{unit}" "{unit}" "{unit}"'
    grid = as_image(nrrd(tmp_path, *IN_SPACE, f"space units: {units}")).grid
    np.testing.assert_allclose(grid.spacing, np.multiply([3, 2, 1], mm))
    np.testing.assert_allclose(grid.affine[:3, 3], np.multiply([4, 5, 6], mm))
    by_axis = as_image(nrrd(tmp_path, "spacings: 1 2 3", f"units: {units}")).grid
    np.testing.assert_allclose(by_axis.spacing, grid.spacing)


def test_meta_image_lengths_are_in_their_stated_unit(tmp_path):
    path = meta_image(tmp_path, "DistanceUnits = cm", "ElementSpacing = 1 2 3")
    np.testing.assert_allclose(as_image(path).grid.spacing, [30, 20, 10])


@pytest.mark.parametrize(
    ("write", "lines", "cause"),
    [
        (nrrd, (*IN_SPACE, 'space units: "pixel" "pixel" "pixel"'), "lengths are in pixel"),
        (nrrd, (*IN_SPACE, 'space units: "mm" "mm" "cm"'), "lengths are in cm, mm"),
        (nrrd, (), "no voxel size"),
        (nrrd, ("spacings: 1 1 NaN",), "no voxel size"),
        (meta_image, (), "no voxel size"),
    ],
)
def test_unknown_lengths_are_refused(write, lines, cause, tmp_path):
    with pytest.raises(RadstudyError, match=cause):
        as_image(write(tmp_path, *lines))


def test_bids_sidecars_are_inherited_and_overridden(tmp_path):
    scan = tmp_path / "study/sub-01/ses-a/anat/sub-01_ses-a_acq-fast_T1w.nii.gz"
    write_nifti(scan, VOXELS, placed())
    for name, facts in {
        "T1w.json": {"PixelBandwidth": 200},  # above the dataset
        "study/T1w.json": {"RepetitionTime": 2, "EchoTime": 0.001, "FlipAngle": 1},
        "study/acq-fast_T1w.json": {"EchoTime": 0.002},
        "study/acq-slow_T1w.json": {"InversionTime": 1},
        "study/T2w.json": {"MagneticFieldStrength": 7},
        "study/sub-01/sub-01_T1w.json": {"FlipAngle": 5, "SliceThickness": 3},
        "study/sub-01/ses-a/anat/sub-01_ses-a_acq-fast_T1w.json": {"FlipAngle": 9},
    }.items():
        (tmp_path / name).write_text(json.dumps(facts))
    assert open_image(scan).acquisition() == {
        "TR (ms)": 2000,
        "TE (ms)": 2,
        "flip angle (degrees)": 9,
        "slice thickness (mm)": 3,
    }
