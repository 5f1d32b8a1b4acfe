"""DICOM series, and masks with named structures."""

import shutil

import nibabel
import numpy as np
import pandas as pd
import pydicom
import pytest
import SimpleITK
from dicom_builders import (
    placed,
    rectangle,
    write_enhanced,
    write_nifti,
    write_rtstruct,
    write_seg,
    write_series,
)
from pydicom.uid import JPEGLSLossless, RLELossless

import radstudy
from radstudy import RadstudyError
from radstudy.imaging.images.dicom.pixels import _by_itk
from radstudy.imaging.images.read import as_image, as_regions, open_image
from radstudy.imaging.images.region_specs import Difference
from radstudy.imaging.images.resample import resample_mask


@pytest.fixture(scope="module")
def piece(shared):
    """A part of a real scan, and of its tumour."""
    case = shared / "data/brats/Brats18_2013_11_1/Brats18_2013_11_1"
    image, mask = (
        np.asarray(nibabel.load(f"{case}_{n}.nii.gz").dataobj).T for n in ("t1ce", "seg")
    )
    z, y, x = np.argwhere(mask == 4).mean(axis=0).astype(int)
    box = np.s_[z - 9 : z + 9 : 2, y - 20 : y + 20, x - 18 : x + 18]
    return image[box].astype(np.int16), (mask[box] == 4).astype(np.uint8)


@pytest.fixture
def formats(shared):
    return shared / "data/formats"


def voxels_of(mask, image, *parts):
    regions = as_regions(mask, image, {"region": parts} if parts else {})
    return resample_mask(next(iter(regions.values())), image.grid)


def by_gdcm(paths, compressor):
    """Compress without loss, in the ways that pydicom cannot."""
    from pydicom.encaps import encapsulate, generate_frames

    for path in paths:
        dataset = pydicom.dcmread(path)
        picture = SimpleITK.GetImageFromArray(dataset.pixel_array)
        SimpleITK.WriteImage(
            picture, packed := path.parent.parent / "packed.dcm", True, compressor=compressor
        )
        packed = pydicom.dcmread(packed)
        assert packed.file_meta.TransferSyntaxUID.name.startswith(
            {"JPEG": "JPEG Lossless"}.get(compressor, "JPEG 2000")
        )
        dataset.PixelData = encapsulate(list(generate_frames(packed.PixelData, number_of_frames=1)))
        dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
        dataset.file_meta.TransferSyntaxUID = packed.file_meta.TransferSyntaxUID
        dataset.save_as(path)


WRITERS = {
    "plain": write_series,
    "RLE": lambda *given: write_series(*given, RLELossless),
    "JPEG-LS": lambda *given: write_series(*given, JPEGLSLossless),
    "lossless JPEG": lambda *given: by_gdcm(write_series(*given), "JPEG"),
    "JPEG 2000": lambda *given: by_gdcm(write_series(*given), "JPEG2000"),
    "rescaled": lambda folder, voxels, affine: write_series(
        folder, 2 * voxels + 6, affine, RescaleSlope=0.5, RescaleIntercept=-3
    ),
    "enhanced": lambda folder, *given: write_enhanced(folder / "volume", *given),
}


@pytest.mark.parametrize(
    ("kind", "orientation"),
    [*((kind, "oblique") for kind in WRITERS), ("plain", "axial"), ("plain", "sagittal")],
)
def test_a_series_gives_the_features_of_its_nifti(kind, orientation, piece, tmp_path):
    voxels, mask = piece[0] - np.int16(300), piece[1]
    affine = placed(orientation)
    WRITERS[kind](tmp_path / "series", voxels, affine)
    mask_file = write_nifti(tmp_path / "mask.nii.gz", mask, affine)
    expected = radstudy.extract(write_nifti(tmp_path / "image.nii.gz", voxels, affine), mask_file)
    features = radstudy.extract(tmp_path / "series", mask_file)
    assert features.stat_mean == pytest.approx(voxels[mask == 1].mean(), rel=1e-12)
    pd.testing.assert_series_equal(features, expected, rtol=1e-5)


def test_jpeg_ls_needs_no_further_package(piece, tmp_path):
    path = write_series(tmp_path, piece[0][:1], placed(), JPEGLSLossless)[0]
    np.testing.assert_array_equal(_by_itk(pydicom.dcmread(path)), piece[0][:1])


def test_one_slice_stands_for_its_series(piece, tmp_path):
    paths = write_series(tmp_path, piece[0], placed())
    np.testing.assert_array_equal(as_image(paths[3]).voxels, piece[0])


def test_a_missing_slice_is_refused_with_its_gap(piece, tmp_path):
    write_series(tmp_path, piece[0], placed())[4].unlink()
    with pytest.raises(RadstudyError, match=r"missing.*gap of 6\.0 mm between 49\.0 and 55\.0"):
        as_image(tmp_path)


def test_a_doubled_slice_is_refused(piece, tmp_path):
    shutil.copy(write_series(tmp_path, piece[0], placed())[2], tmp_path / "copy")
    with pytest.raises(RadstudyError, match=r"doubled.* 46\.0 mm"):
        as_image(tmp_path)


@pytest.mark.parametrize("kept", [0, 200, 500, -40])
def test_a_truncated_last_slice_is_refused(kept, piece, tmp_path):
    last = write_series(tmp_path, piece[0], placed())[-1]
    last.with_suffix(".dcm").write_bytes(last.read_bytes()[:kept])
    last.unlink()
    with pytest.raises(RadstudyError, match="cut short"):
        as_image(tmp_path)


def test_several_series_are_listed_and_one_can_be_chosen(piece, tmp_path):
    write_series(tmp_path, piece[0], placed(), SeriesNumber=5, SeriesDescription="Ax T1 post")
    write_series(tmp_path, piece[0] + 1, placed(), SeriesNumber=7, SeriesDescription="Ax FLAIR")
    write_series(
        tmp_path, piece[0][:2], placed("sagittal"), ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]
    )
    with pytest.raises(
        RadstudyError, match=r"(?s)several series \(2\).*5 'Ax T1 post'.*7 'Ax FLAIR'"
    ):
        as_image(tmp_path)
    np.testing.assert_array_equal(as_image(tmp_path, series="*t1*").voxels, piece[0])
    np.testing.assert_array_equal(as_image(tmp_path, series=7).voxels, piece[0] + 1)


def test_two_echoes_are_two_channels(piece, tmp_path):
    for echo in (2, 1):
        write_series(
            tmp_path / str(echo),
            piece[0] + echo,
            placed(),
            SeriesInstanceUID="1.2.3",
            EchoNumbers=echo,
        )
    with pytest.raises(RadstudyError, match="several volumes"):
        as_image(tmp_path)
    np.testing.assert_array_equal(as_image(tmp_path, channel=1).voxels, piece[0] + 2)


def test_only_listed_acquisition_facts_are_kept(piece, tmp_path):
    facts = {
        "Manufacturer": "SIEMENS of Dr Who",
        "ManufacturerModelName": "Room 4",
        "RepetitionTime": 1900,
    }
    write_series(tmp_path, piece[0], placed(), MagneticFieldStrength=15000, **facts)
    assert open_image(tmp_path).acquisition() == {
        "maker": "Siemens",
        "modality": "MR",
        "field strength (T)": 1.5,
        "TR (ms)": 1900.0,
        "slice thickness (mm)": 3.0,
    }


def test_an_enhanced_file_without_geometry_is_refused(formats):
    with pytest.raises(RadstudyError, match="no geometry"):
        as_image(formats / "enhanced_mr/emri_small.dcm")


@pytest.mark.parametrize("scan", ["image", "MR_T1_image.nii.gz"])
def test_a_real_rtstruct_gives_its_reference_mask(scan, formats):
    folder = formats / "mr_rtstruct_STS_001"
    reference = as_image(folder / "MR_T1_mask.nii.gz")
    region = as_regions(folder / "mask/RS.dcm", as_image(folder / scan), {})["tumour"]
    np.testing.assert_array_equal(resample_mask(region, reference.grid), reference.voxels > 0)


def test_a_real_series_gives_the_features_of_its_nifti(formats):
    folder = formats / "mr_rtstruct_STS_001"
    pd.testing.assert_series_equal(
        radstudy.extract(folder / "image", folder / "mask"),
        radstudy.extract(folder / "MR_T1_image.nii.gz", folder / "MR_T1_mask.nii.gz"),
        rtol=1e-5,
    )


def test_a_real_seg_gives_its_reference_mask(formats):
    folder = formats / "dicom_seg_ct"
    reference, scan = as_image(folder / "liver_seg.nrrd"), as_image(folder / "ct-3slice")
    region = as_regions(folder / "liver.dcm", scan, {})["tumour"]
    np.testing.assert_array_equal(resample_mask(region, reference.grid), reference.voxels > 0)
    frames = pydicom.dcmread(folder / "partial_overlaps.dcm").pixel_array
    np.testing.assert_array_equal(
        voxels_of(folder / "partial_overlaps.dcm", scan, "purple"), frames[2:5]
    )


def test_overlapping_slicer_segments_are_read_by_name(formats):
    folder = formats / "slicer_seg_nrrd"
    scan, mask = as_image(folder / "CTChest4.nrrd"), folder / "SegmentationOverlapping.seg.nrrd"
    layers = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(mask))
    np.testing.assert_array_equal(voxels_of(mask, scan, "Overlapping sphere"), layers[..., 1] > 0)
    np.testing.assert_array_equal(voxels_of(mask, scan, "ribs"), layers[..., 0] == 1)
    lungs = voxels_of(folder / "Segmentation.seg.nrrd", scan, "* lung")
    np.testing.assert_array_equal(lungs, np.isin(layers[..., 0], [5, 6]))


@pytest.mark.parametrize("orientation", ["axial", "sagittal", "oblique"])
def test_contours_with_holes_islands_and_gaps(orientation, piece, tmp_path):
    affine = placed(orientation)
    image = as_image(write_nifti(tmp_path / "image.nii", piece[0], affine))
    expected = np.zeros(piece[0].shape, bool)
    expected[[2, 3, 6], 5:25, 4:20] = True
    expected[3, 10:20, 8:16] = False
    expected[3, 13:16, 10:12] = True
    outlines = [rectangle(index, (5, 25), (4, 20)) for index in (6, 2, 3)]
    outlines += [rectangle(3, (10, 20), (8, 16)), rectangle(3, (13, 16), (10, 12))]
    mask = write_rtstruct(tmp_path / "rs.dcm", {"Unused": [], "GTV": outlines}, affine)
    np.testing.assert_array_equal(voxels_of(mask, image), expected)
    with pytest.raises(RadstudyError, match="empty"):
        voxels_of(mask, image, "Unused")
    with pytest.raises(RadstudyError, match=r"(?s)no structure named 'CTV'.*'GTV'"):
        voxels_of(mask, image, "CTV")


def test_contours_drawn_on_another_scan_are_placed_in_the_patient(tmp_path):
    """A cylinder drawn on thick oblique slices, read on fine axial ones."""
    drawn_on, fine = placed("oblique", (4.0, 1.0, 1.0)), placed("axial", (1.0, 1.0, 1.0))
    fine[:3, 3] -= 30
    angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    circles = [
        np.column_stack([0 * angles + n, 10 * np.sin(angles), 10 * np.cos(angles)])
        for n in range(4)
    ]
    image = as_image(write_nifti(tmp_path / "image.nii", np.ones((60,) * 3, np.int16), fine))
    with pytest.warns(UserWarning, match="resampled"):
        found = voxels_of(write_rtstruct(tmp_path / "rs.dcm", {"GTV": circles}, drawn_on), image)
    points = np.vstack([np.indices(found.shape).reshape(3, -1), np.ones(found.size)])
    height, row, column, _ = np.linalg.solve(drawn_on, fine @ points)
    expected = (np.abs(height - 1.5) < 2) & (np.hypot(row, column) < 10)
    assert np.count_nonzero(found.ravel() != expected) <= 2 < 5000 < expected.sum()


def test_contours_beyond_the_image_are_refused(piece, tmp_path):
    mask = write_rtstruct(
        tmp_path / "rs.dcm",
        {"GTV": [rectangle(n, (5, 9), (5, 9)) for n in (7, 8, 9, 10)]},
        placed(),
    )
    with pytest.raises(RadstudyError, match="50% of the mask lies outside"):
        radstudy.extract(write_nifti(tmp_path / "image.nii", piece[0], placed()), mask)


def test_sparse_shuffled_overlapping_segments(piece, tmp_path):
    affine = placed("oblique")
    image = as_image(write_nifti(tmp_path / "image.nii", piece[0], affine))
    tumour, lesion = np.zeros((2, *piece[0].shape), bool)
    tumour[[1, 3, 7], 10:20, 9:14] = lesion[[1, 3, 5, 7], 6:25, 4:17] = True
    mask = write_seg(tmp_path / "seg.dcm", {"Tumour": tumour, "FLAIR lesion": lesion}, affine)
    regions = as_regions(
        mask, image, {"core": ("Tumour",), "oedema": Difference(of="FLAIR lesion", minus="core")}
    )
    np.testing.assert_array_equal(resample_mask(regions["core"], image.grid), tumour)
    np.testing.assert_array_equal(resample_mask(regions["oedema"], image.grid), lesion & ~tumour)
    with pytest.raises(RadstudyError, match=r"(?s)several structures.*'Tumour'.*'FLAIR lesion'"):
        voxels_of(mask, image)


def test_a_fractional_seg_is_refused_unless_it_is_all_or_nothing(piece, tmp_path):
    image = as_image(write_nifti(tmp_path / "image.nii", piece[0], placed()))
    whole = write_seg(tmp_path / "whole.dcm", {"T": piece[1] * 255}, placed())
    np.testing.assert_array_equal(voxels_of(whole, image), piece[1])
    soft = write_seg(tmp_path / "soft.dcm", {"T": piece[1] * (1 + piece[0] % 200)}, placed())
    with pytest.raises(RadstudyError, match="probability map"):
        voxels_of(soft, image)
