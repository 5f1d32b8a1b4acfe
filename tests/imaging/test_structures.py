"""RTSTRUCT, SEG and Slicer masks: each structure from its own data, and only on its own scan."""

import zlib

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK
from builders import write_study
from dicom_builders import item, placed, rectangle, write_nifti, write_rtstruct, write_seg
from dicom_builders import write_series as write_slices
from pydicom.encaps import encapsulate
from pydicom.uid import RLELossless
from typer.testing import CliRunner

import radstudy
from radstudy import RadstudyError
from radstudy.cli.commands import app
from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.images.read import as_image, as_regions, open_image, read_mask
from radstudy.imaging.images.resample import resample_mask
from radstudy.imaging.images.space import Place, Space

pytestmark = pytest.mark.filterwarnings("ignore:.*its contours")

AFFINE = placed("oblique", (1.0, 0.9, 0.8))
VOXELS = np.random.default_rng(0).integers(100, 900, (30, 32, 34)).astype(np.int16)
SCAN = Image(VOXELS, Grid(VOXELS.shape, AFFINE))
BLOCK = np.zeros(VOXELS.shape, bool)
BLOCK[4:7, 5:15, 5:15] = True
FRAME, SERIES = "1.2.826.0.1.3680043.8.498.1", "1.2.826.0.1.3680043.8.498.222222"


def squares(planes=(4, 5, 6), rows=(5, 15), columns=(5, 15)):
    return [rectangle(plane, rows, columns) for plane in planes]


def voxels_of(mask, *parts, scan=SCAN, **options):
    regions = as_regions(mask, scan, {"region": parts} if parts else {}, **options)
    return resample_mask(next(iter(regions.values())), scan.grid)


def edited(path, **values):
    dataset = pydicom.dcmread(path)
    dataset.update(values)
    dataset.save_as(path)
    return path


@pytest.fixture
def contours(tmp_path):
    def write(gtv, kinds=(), others=None, **values):
        path = write_rtstruct(tmp_path / "rs.dcm", (others or {}) | {"GTV": gtv}, AFFINE, **values)
        dataset = pydicom.dcmread(path)
        for contour, kind in zip(
            dataset.ROIContourSequence[0].ContourSequence, kinds, strict=False
        ):
            contour.ContourGeometricType = kind
        dataset.save_as(path)
        return path

    return write


@pytest.mark.parametrize(
    ("planes", "slices"),
    [
        ((4, 7), 6),
        ((4, 7, 10), 9),
        ((4, 7, 10, 13), 12),
        ((4.25, 7.25), 6),
        ((2, 5, 8, 20, 23), 15),  # two lesions
        ((4, 5, 9), 3),  # drawn on these slices, with a gap
        ((4, 24), 2),
        ((4.25, 6.25, 8.25, 12.25, 16.25), 15),  # from 3.25 to 18.25, on slices of two sizes
    ],
)
def test_planes_are_as_thick_as_the_structure_itself_shows(planes, slices, contours):
    body = {"BODY": squares(range(30), (1, 30), (1, 30))}
    for others in (None, body):
        assert voxels_of(contours(squares(planes), others=others), "GTV").sum() == 100 * slices


def test_a_single_plane_between_slices_needs_a_stated_thickness(contours):
    path = contours(squares([4.25]), others={"BODY": squares([1.25, 4.25, 7.25])})
    with pytest.raises(RadstudyError, match="how thick"):
        voxels_of(path, "GTV")
    dataset = pydicom.dcmread(path)
    source = [item(SpacingBetweenSlices=3)]
    dataset.ROIContourSequence[0].SourcePixelPlanesCharacteristicsSequence = source
    dataset.save_as(path)
    assert voxels_of(path, "GTV").sum() == 300


HOLE, BESIDE = squares(rows=(8, 12), columns=(8, 12)), squares(columns=(10, 20))


@pytest.mark.parametrize(
    ("more", "kind", "count"),
    [
        (squares([5]), "CLOSED_PLANAR", 300),
        ([np.add(squares([5])[0][::-1], 0.004)], "CLOSED_PLANAR", 300),
        (BESIDE, "CLOSED_PLANAR", 450),
        (BESIDE, "CLOSEDPLANAR_XOR", 300),
        (HOLE, "CLOSED_PLANAR", 252),
        (HOLE, "CLOSEDPLANAR_XOR", 252),
        (np.add(HOLE, (0.08, 0, 0)).tolist(), "CLOSED_PLANAR", 252),
        (HOLE + HOLE + squares(), "CLOSED_PLANAR", 252),
        (HOLE + squares(rows=(9, 11), columns=(9, 11)), "CLOSED_PLANAR", 264),
        (HOLE + squares(rows=(8, 12), columns=(10, 14)), "CLOSED_PLANAR", 228),
        (squares(rows=(5, 9), columns=(5, 9)), "CLOSED_PLANAR", 252),
        (squares(columns=(15, 20)), "CLOSED_PLANAR", 450),
    ],
    ids=[
        *("doubled", "doubled, reversed and rounded", "overlap", "overlap by XOR", "hole"),
        *(
            "hole by XOR",
            "hole off its plane",
            "doubled ring",
            "island",
            "two holes",
            "hole at the rim",
            "side by side",
        ),
    ],
)
def test_outlines_on_one_plane(more, kind, count, contours):
    assert voxels_of(contours(squares() + more, [kind] * 12)).sum() == count


def test_open_outlines_are_refused_unless_their_ends_meet(contours):
    kinds = ["CLOSED_PLANAR", "OPEN_PLANAR"]
    with pytest.raises(RadstudyError, match="open contour"):
        voxels_of(contours(squares(), kinds))
    closed = [[*polygon, polygon[0]] for polygon in squares()]
    np.testing.assert_array_equal(voxels_of(contours(closed, kinds)), BLOCK)
    with pytest.raises(RadstudyError, match="mixes CLOSEDPLANAR_XOR"):
        voxels_of(contours(squares() + HOLE, ["CLOSEDPLANAR_XOR"]))


def test_a_structure_may_be_listed_in_parts(contours):
    dataset = pydicom.dcmread(path := contours(squares([4]), others={"rest": squares([5, 6])}))
    dataset.ROIContourSequence[1].ReferencedROINumber = 2
    dataset.save_as(path)
    np.testing.assert_array_equal(voxels_of(path, "GTV"), BLOCK)


def test_the_shared_cases(shared):
    def count(case, scan, mask, *parts):
        folder = shared / "cases" / case
        scan = as_image(folder / scan)
        voxels = voxels_of(folder / mask, *parts, scan=scan)
        return voxels, voxels.sum() * scan.grid.voxel_volume

    truth = as_image(shared / "cases/outline-through-centres/truth.nii.gz")
    traced = count("outline-through-centres", "series", "rt.dcm")[0]
    np.testing.assert_array_equal(traced, truth.voxels > 0)
    assert truth.voxels.astype(bool).sum() == 515
    assert count("interpolated-contours", "image.nii.gz", "rt.dcm")[1] == pytest.approx(622.08)
    assert count("resaved-labels", "image.nii.gz", "mask.nii.gz", 1)[1] == pytest.approx(514.08)
    assert count("seg-nrrd-no-layer", "image.nii.gz", "mask.seg.nrrd", "enh")[0].sum() == 50
    for name in ("liver_rle.dcm", "liver_deflate.dcm"):
        assert count("compressed-seg", "image.nii.gz", name)[0].sum() == 107_098


def through_centres(plane, top, left, bottom, right):
    return [(plane, top, left), (plane, top, right), (plane, bottom, right), (plane, bottom, left)]


def test_traced_outlines_keep_their_rim_their_specks_and_their_holes(contours):
    diamond = [(5, 19, 20), (5, 20, 21), (5, 21, 20), (5, 20, 19)]  # a ring, one voxel wide
    outlines = [through_centres(plane, 5, 5, 14, 14) for plane in (4, 5, 6)]
    outlines += [through_centres(5, 7, 7, 11, 11), [(7, 9, 9)], [(3, 8, 8), (3, 11, 11)]]
    expected = BLOCK.copy()
    expected[5, 8:11, 8:11] = False
    expected[7, 9, 9] = expected[3, range(8, 12), range(8, 12)] = True
    expected[tuple(np.transpose(diamond))] = True
    path = contours([*outlines, diamond, diamond[::-1]])
    np.testing.assert_array_equal(voxels_of(path), expected)


def test_traced_outlines_are_refused_on_other_voxels(contours):
    corners = [(5, 7), (5, 14), (14, 14), (14, 5), (7, 5)]
    outlines = [[(plane, row + 0.3, column) for row, column in corners] for plane in (4, 5, 6)]
    assert voxels_of(contours(squares(), ManufacturerModelName="rt-utils")).sum() == 300
    with pytest.raises(RadstudyError, match="traced through the voxels of another scan"):
        voxels_of(contours(outlines, ManufacturerModelName="rt-utils"))


@pytest.mark.parametrize("seed", range(12))
def test_other_structures_and_the_order_of_contours_change_nothing(seed, tmp_path):
    rng = np.random.default_rng(seed)

    def structure(first, spacing):
        angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        return [
            np.column_stack(
                [0 * angles + plane, row + radii * np.sin(angles), column + radii * np.cos(angles)]
            )
            for plane in first + spacing * np.arange(rng.integers(2, 6))
            for row, column in rng.uniform(13, 18, (rng.integers(1, 4), 2))
            for radii in [rng.choice([3, 9]) * rng.uniform(0.9, 1.1, 12)]
        ]

    def features(structures):
        path = write_rtstruct(tmp_path / "rs.dcm", structures, AFFINE)
        return radstudy.extract(SCAN, path, labels="GTV")

    gtv = structure(rng.choice([6, 6.4]), rng.choice([1, 2, 3]))
    shuffled = [
        np.roll(gtv[n], rng.integers(12), axis=0)[:: rng.choice([1, -1])]
        for n in rng.permutation(len(gtv))
    ]
    crowd = {
        "BODY": structure(rng.choice([3, 3.7]), rng.choice([0.5, 1, 4])),
        "sagittal": [polygon[:, ::-1] for polygon in structure(5, 2)],
        "warped": [rng.uniform(0, 20, (5, 3))],
        "empty": [],
        "GTV": shuffled,
    }
    crowd = {str(name): crowd[name] for name in rng.permutation(list(crowd))}
    np.testing.assert_array_equal(features(crowd), features({"GTV": gtv}))


def cohort(folder, masks, regions=None, images=None, **mask):
    """A study with a case for each writer of a mask."""
    for case, write in enumerate(masks):
        write_nifti(folder / f"{case}/t1.nii", np.roll(VOXELS, case, axis=2), AFFINE)
        write(folder / f"{case}/mask")
    (folder / "cases.csv").write_text("id\n" + "".join(f"{n}\n" for n in range(len(masks))))
    return write_study(
        folder / "study.toml",
        cohort={"table": "cases.csv", "id": "id"},
        images=images or {"t1": "{id}/t1.nii"},
        mask={"path": "{id}/mask.*", "regions": regions or {}} | mask,
        preprocess={"normalize": "none", "spacing": False},
    )


def labels(stem):
    write_nifti(stem.with_suffix(".nii"), BLOCK.astype(np.uint8), AFFINE)


def structures(*names):
    drawn = {"BODY": squares(range(2, 20), (2, 30), (2, 30)), "GTV": squares()}
    return lambda stem: write_rtstruct(
        stem.with_suffix(".dcm"), {name: drawn[name] for name in names}, AFFINE
    )


def test_numbers_serve_label_maps_and_names_the_other_masks(tmp_path):
    study = cohort(tmp_path, [labels, structures("BODY", "GTV")], {"core": [1, 4, "GTV*"]})
    volumes = radstudy.extract(study, jobs=1).filter(like="morph_vol_approx")
    np.testing.assert_allclose(volumes.to_numpy(), [[216], [216]], rtol=1e-5)
    with pytest.raises(RadstudyError, match="empty"):
        voxels_of(tmp_path / "1/mask.dcm", 1, 4, "Tumour*")


@pytest.mark.parametrize(
    "masks",
    [
        [labels, structures("GTV", "BODY")],
        [structures("GTV"), structures("BODY")],
        [structures("BODY", "GTV")],
    ],
)
def test_a_number_that_may_mean_another_structure_is_refused(masks, tmp_path):
    study = cohort(tmp_path, masks, {"core": [1]})
    (problem,) = radstudy.check(study, jobs=1).problems
    assert 'core = [1, 4, "GTV*"]' in problem


def test_a_number_that_means_one_thing_still_serves(tmp_path):
    study = cohort(tmp_path, [structures("BODY", "GTV")] * 2, {"core": [2]})
    assert not radstudy.check(study, jobs=1).problems


def test_older_brats_masks_are_refused_where_the_regions_expect_newer_ones(tmp_path):
    values = (BLOCK * np.resize([1, 2, 4], 30)[:, None, None]).astype(np.uint8)
    masks = [lambda stem: write_nifti(stem.with_suffix(".nii"), values, AFFINE)] * 3
    (problem,) = radstudy.check(cohort(tmp_path, masks, {"core": [1, 3]}), jobs=1).problems
    assert "has 4 in its place" in problem
    assert not radstudy.check(cohort(tmp_path, masks, {"core": [1, 3, 4]}), jobs=1).problems


@pytest.mark.parametrize(("background", "padding"), [(0, 0), (2, 2), (2, None), (255, 255)])
def test_a_label_map_seg_names_its_background(background, padding, tmp_path):
    tumour = int(not background)
    values = np.where(BLOCK, tumour, background).astype(np.uint8)
    dataset = pydicom.dcmread(path := write_seg(tmp_path / "seg.dcm", {"T": BLOCK * 9}, AFFINE))
    dataset.PixelData = values[4:7].tobytes()
    dataset.SegmentationType = "LABELMAP"
    dataset.SegmentSequence = [
        item(SegmentNumber=tumour, SegmentLabel="Tumour"),
        item(SegmentNumber=background, SegmentLabel="Background" if padding is None else "Rest"),
    ]
    if padding is not None:
        dataset.add_new("PixelPaddingValue", "US", padding)
    dataset.save_as(path)
    np.testing.assert_array_equal(voxels_of(path), BLOCK)


@pytest.mark.parametrize(("level", "most"), [(25, 255), (10, 100), (1, 255), (100, 100), (1, 1)])
def test_a_uniform_fraction_is_a_mask_only_if_it_is_the_whole(level, most, tmp_path):
    path = write_seg(tmp_path / "seg.dcm", {"T": BLOCK * level}, AFFINE)
    edited(path, MaximumFractionalValue=most)
    if level == most:
        np.testing.assert_array_equal(voxels_of(path), BLOCK)
    else:
        with pytest.raises(RadstudyError, match="probability map"):
            voxels_of(path)


@pytest.mark.parametrize("slices", [[2], [2, 3], [2, 3, 7]])
def test_a_seg_of_thick_slices_keeps_its_thickness(slices, tmp_path):
    thick = np.zeros((10, *VOXELS.shape[1:]), bool)
    thick[slices, 5:15, 5:15] = True
    path = write_seg(tmp_path / "seg.dcm", {"T": thick}, AFFINE * [3, 1, 1, 1])
    assert voxels_of(path).sum() == 300 * len(slices)


@pytest.mark.parametrize("kind", ["deflated bits", "deflated bytes", "RLE of a byte a bit"])
def test_compressed_frames_of_an_odd_size(kind, tmp_path):
    mask = BLOCK[:, :21, :19]
    frames = mask[4:7].astype(np.uint8)
    dataset = pydicom.dcmread(path := write_seg(tmp_path / "seg.dcm", {"T": mask * 1}, AFFINE))
    if kind.startswith("RLE"):
        dataset.compress(RLELossless)
    else:
        if kind == "deflated bits":
            frames = [np.packbits(frame, bitorder="little") for frame in frames]
        dataset.PixelData = encapsulate([zlib.compress(f.tobytes(), wbits=-15) for f in frames])
        dataset["PixelData"].is_undefined_length = True
        dataset.file_meta.TransferSyntaxUID = "1.2.840.10008.1.2.8.1"
    if "bit" in kind:
        dataset.update({"BitsAllocated": 1, "BitsStored": 1, "HighBit": 0})
    pydicom.dcmwrite(path, dataset, implicit_vr=False, little_endian=True, force_encoding=True)
    np.testing.assert_array_equal(voxels_of(path), BLOCK)


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "u2"])
def test_labels_that_nibabel_rescaled(dtype, tmp_path):
    values = BLOCK * np.resize([1.0, 2.0, 4.0], 30)[:, None, None]
    image = nibabel.load(write_nifti(tmp_path / "exact.nii", values, AFFINE))
    nibabel.save(image, tmp_path / "mask.nii", dtype=dtype)
    for label in (1, 2, 4):
        np.testing.assert_array_equal(voxels_of(tmp_path / "mask.nii", label), values == label)


@pytest.fixture
def series(tmp_path):
    values = {"SeriesInstanceUID": SERIES, "FrameOfReferenceUID": FRAME}
    return write_slices(tmp_path / "0/t1", VOXELS[:12], AFFINE, **values)


def dicom_mask(kind, path, frame=FRAME, series=None, instances=(), **values):
    images = [item(ReferencedSOPInstanceUID=uid) for uid in instances]
    if kind == "SEG":
        write_seg(path, {"GTV": BLOCK}, AFFINE)
        listed = [item(SeriesInstanceUID=series, ReferencedInstanceSequence=images)]
        return edited(
            path,
            FrameOfReferenceUID=frame,
            ReferencedSeriesSequence=listed * bool(series),
            **values,
        )
    dataset = pydicom.dcmread(write_rtstruct(path, {"GTV": squares()}, AFFINE, series, **values))
    dataset.StructureSetROISequence[0].ReferencedFrameOfReferenceUID = frame
    if series:
        study = dataset.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence[0]
        study.RTReferencedSeriesSequence[0].ContourImageSequence = images
    else:
        dataset.ROIContourSequence[0].ContourSequence[0].ContourImageSequence = images
    dataset.save_as(path)
    return path


@pytest.mark.parametrize("kind", ["RTSTRUCT", "SEG"])
@pytest.mark.parametrize(
    ("says", "message"),
    [
        ({}, None),
        ({"series": "1.2.3"}, None),
        ({"series": SERIES, "PatientID": "pseudonym"}, None),
        ({"frame": "1.2.4"}, "another frame of reference"),
        ({"frame": "1.2.4", "series": "1.2.3", "PatientID": "other"}, "another patient"),
        ({"PatientID": "other"}, "another patient"),
        ({"frame": "", "series": "1.2.3"}, "another series"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*another patient")
def test_a_mask_belongs_to_a_scan_only_if_it_says_so(kind, says, message, series, tmp_path):
    mask, scan = dicom_mask(kind, tmp_path / "mask.dcm", **says), as_image(series[0])
    if message:
        with pytest.raises(RadstudyError, match=f"{message}.*same_space = true"):
            voxels_of(mask, scan=scan)
    np.testing.assert_array_equal(voxels_of(mask, scan=scan, same_space=bool(message)), BLOCK[:12])


def test_a_study_and_the_command_can_state_a_shared_space(series, tmp_path):
    def problems(frame, **stated):
        masks = [lambda stem: dicom_mask("RTSTRUCT", stem.with_suffix(".dcm"), frame)]
        study = cohort(tmp_path, masks, images={"t1": "{id}/t1"}, **stated)
        return radstudy.check(study, jobs=1).problems

    assert not problems(FRAME)
    assert not problems("1.2.4", same_space=True)
    assert "another frame of reference than t1" in problems("1.2.4")[0]
    command = ["extract", f"{tmp_path}/0/t1", f"{tmp_path}/0/mask.dcm", "-o", f"{tmp_path}/f.csv"]
    assert CliRunner().invoke(app, command).exit_code
    assert not CliRunner().invoke(app, [*command, "--same-space"]).exit_code


@pytest.mark.parametrize(
    ("kind", "uid"), [("RTSTRUCT", SERIES), ("RTSTRUCT", None), ("SEG", SERIES)]
)
def test_references_show_that_end_slices_are_missing(kind, uid, series, tmp_path):
    instances = [pydicom.dcmread(path).SOPInstanceUID for path in series]
    mask = dicom_mask(kind, tmp_path / "mask.dcm", series=uid, instances=instances)
    assert voxels_of(mask, scan=as_image(series[1])).sum() == 300
    for path in (series[0], *series[9:]):
        path.unlink()
    with pytest.raises(RadstudyError, match="missing: it lists 12 of the image, which lacks 4"):
        voxels_of(mask, scan=as_image(series[1]))


def test_contours_of_a_sequence_that_registration_moves_must_be_declared(series, tmp_path):
    write_slices(tmp_path / "flair", VOXELS[:12], AFFINE, FrameOfReferenceUID=FRAME)
    t1, flair = ({n: Place.of(open_image(tmp_path / n))} for n in ("0/t1", "flair"))
    mask = dicom_mask("RTSTRUCT", tmp_path / "mask.dcm", series=SERIES)
    with pytest.raises(RadstudyError, match='Add drawn_on = "0/t1"'):
        read_mask(mask, Space(flair, moved=t1))
    for space in (Space(t1, moved=flair), Space(flair | t1)):
        assert read_mask(mask, space).only()[0].draw().voxels.sum() == 300


def two_forms(path, voxels, qform):
    image = nibabel.load(write_nifti(path.with_name("one.nii"), voxels, AFFINE))
    image.header.set_qform(image.affine @ qform, "scanner")
    nibabel.save(image, path)
    return path


SHIFTS = {
    "whole voxels": np.eye(4) + 5 * np.eye(4, k=3),
    "part of a voxel": np.eye(4) + 3.4 * np.eye(4, k=3),
    "mirrored": np.diag([-1, 1, 1, 1]) + 33 * np.eye(4, k=3),
}


@pytest.mark.parametrize("shift", SHIFTS)
@pytest.mark.filterwarnings("ignore:.*qform and sform")
def test_a_mask_is_measured_where_it_was_drawn_whichever_form_it_kept(shift, contours, tmp_path):
    scan = as_image(path := two_forms(tmp_path / "scan.nii", VOXELS, SHIFTS[shift]))
    mask = BLOCK.astype(np.uint8)
    by_itk = SimpleITK.GetImageFromArray(mask)
    by_itk.CopyInformation(SimpleITK.ReadImage(path))
    for name in ("itk.nii", "itk.nrrd"):
        SimpleITK.WriteImage(by_itk, tmp_path / name)
    write_nifti(tmp_path / "sform.nii", mask, AFFINE)
    two_forms(tmp_path / "both.nii", mask, SHIFTS[shift])
    for name in ("itk.nii", "itk.nrrd", "sform.nii", "both.nii"):
        np.testing.assert_array_equal(voxels_of(tmp_path / name, scan=scan), BLOCK)
    if shift == "part of a voxel":
        np.testing.assert_array_equal(voxels_of(by_itk[2:20, 2:20, 2:9], scan=scan), BLOCK)
    else:
        with pytest.raises(RadstudyError, match="unclear by which the mask was drawn"):
            voxels_of(by_itk[2:20, 2:20, 2:9], scan=scan)
    with pytest.raises(RadstudyError, match="unclear by which the mask was drawn"):
        voxels_of(contours(squares()), scan=scan)
    np.testing.assert_array_equal(voxels_of(contours(squares()), scan=scan, same_space=True), BLOCK)


@pytest.mark.filterwarnings("ignore:.*qform and sform")
def test_a_brain_mask_on_the_qform_is_moved_too(tmp_path):
    scan = two_forms(tmp_path / "scan.nii", VOXELS, SHIFTS["whole voxels"])
    brain = np.zeros(VOXELS.shape, np.uint8)
    brain[2:25, 2:25, 2:20] = 1
    write_nifti(tmp_path / "brain.nii", brain, open_image(scan).qform.affine)
    mask = write_nifti(tmp_path / "mask.nii", BLOCK.astype(np.uint8), AFFINE)
    found = radstudy.extract(scan, mask, normalize="zscore", brain_mask=tmp_path / "brain.nii")
    write_nifti(tmp_path / "brain.nii", brain, AFFINE)
    expected = radstudy.extract(scan, mask, normalize="zscore", brain_mask=tmp_path / "brain.nii")
    assert found.stat_mean == pytest.approx(expected.stat_mean, rel=1e-9)


def test_a_mask_that_fits_the_scan_only_by_its_qform_is_refused(tmp_path):
    mask = two_forms(tmp_path / "mask.nii", BLOCK.astype(np.uint8), SHIFTS["whole voxels"])
    scan = Image(VOXELS, open_image(mask).qform)
    with pytest.raises(RadstudyError, match=r"qform and sform of the mask disagree by up to 4\.0"):
        voxels_of(mask, scan=scan)
