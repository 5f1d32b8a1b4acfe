"""Writes DICOM files for the tests, from an array and an affine in patient space.

Arrays are (slice, row, column), and the affine takes such an index to LPS millimetres.
"""

import nibabel
import numpy as np
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, generate_uid

MR, ENHANCED_MR = "1.2.840.10008.5.1.4.1.1.4", "1.2.840.10008.5.1.4.1.1.4.1"
RTSTRUCT, SEG = "1.2.840.10008.5.1.4.1.1.481.3", "1.2.840.10008.5.1.4.1.1.66.4"


def item(**values):
    dataset = Dataset()
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset


def header(kind, modality, **values):
    defaults = {
        "SOPClassUID": kind,
        "SOPInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "StudyInstanceUID": "1.2.826.0.1.3680043.8.498.777",
        "Modality": modality,
        "PatientName": "Testname^Testgiven",
        "PatientID": "MRN4711",
        "PatientBirthDate": "19570314",
        "StudyDate": "20190826",
    }
    dataset = item(**defaults | values)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return dataset


def decimals(numbers):
    return [f"{number:.8f}"[:16] for number in np.ravel(numbers)]


def geometry(affine, index):
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    return (
        {"ImagePositionPatient": decimals(affine[:3, 3] + index * affine[:3, 0])},
        {"ImageOrientationPatient": decimals((affine[:3, :3] / spacing).T[[2, 1]])},
        {"PixelSpacing": decimals(spacing[1:]), "SliceThickness": decimals(spacing[0])[0]},
    )


def save(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_series(folder, voxels, affine, syntax=None, **values):
    """One file for each slice, with names and instance numbers in no order. Returns the files."""
    values = {"SeriesInstanceUID": generate_uid()} | values
    numbers = np.random.default_rng(len(voxels)).permutation(len(voxels))
    paths = []
    for index, plane in enumerate(voxels):
        position, orientation, measures = geometry(affine, index)
        number = int(numbers[index])
        dataset = header(
            MR, "MR", InstanceNumber=number, **position, **orientation, **measures, **values
        )
        dataset.set_pixel_data(plane, "MONOCHROME2", 16)
        if syntax is not None:
            dataset.compress(syntax)
        paths.append(save(dataset, folder / f"{values['SeriesInstanceUID'][-6:]}{number}"))
    return paths


def _multi_frame(dataset, affine, indices):
    _, orientation, measures = geometry(affine, 0)
    dataset.SharedFunctionalGroupsSequence = [
        item(
            PlaneOrientationSequence=[item(**orientation)], PixelMeasuresSequence=[item(**measures)]
        )
    ]
    dataset.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=[item(**geometry(affine, index)[0])]) for index in indices
    ]
    return dataset.PerFrameFunctionalGroupsSequence


def write_enhanced(path, voxels, affine):
    """Shuffled frames, each with a slope and an intercept of its own."""
    order = np.random.default_rng(0).permutation(len(voxels))
    dataset = header(ENHANCED_MR, "MR")
    stored = [(voxels[index] + index) * (1 + index % 2) for index in order]
    dataset.set_pixel_data(np.array(stored, np.int16), "MONOCHROME2", 16)
    for frame, index in zip(_multi_frame(dataset, affine, order), order.tolist(), strict=True):
        scale = item(RescaleSlope=1 / (1 + index % 2), RescaleIntercept=-index)
        frame.PixelValueTransformationSequence = [scale]
    return save(dataset, path)


def private(creator, group, offset, vr, value):
    """A maker's element for `write_volumes`, in a block that follows another maker's."""
    return {
        (group, 0x10): ("LO", "ANOTHER MAKER"),
        (group, 0x1000 | offset): ("LO", "7"),
        (group, 0x11): ("LO", creator),
        (group, 0x1100 | offset): (vr, value),
    }


def write_volumes(folder, volumes, affine, traits, seed=0, frames_in_file=1, syntax=None, **values):
    """One series, in which each volume has the elements, or functional groups, of its `traits`.

    `seed` shuffles names, instance numbers and frames. Returns the files, which for single slices
    are in the order of `volumes`.
    """
    rng = np.random.default_rng(seed or 0)
    places = list(np.ndindex(volumes.shape[:2]))
    if frames_in_file > 1 and seed is not None:
        places = [places[n] for n in rng.permutation(len(places))]
    parts = [places[n : n + frames_in_file] for n in range(0, len(places), frames_in_file)]
    values, paths = {"SeriesInstanceUID": generate_uid()} | values, []
    for part, name, number in zip(parts, *(rng.permutation(len(parts)) for _ in "12"), strict=True):
        pixels = np.array([volumes[place] for place in part])
        dataset = header(MR if frames_in_file == 1 else ENHANCED_MR, "MR", **values)
        dataset.set_pixel_data(pixels if len(part) > 1 else pixels[0], "MONOCHROME2", 16)
        dataset.InstanceNumber, holders = int(number), [dataset]
        if frames_in_file == 1:
            for elements in geometry(affine, part[0][1]):
                dataset.update(elements)
        else:
            holders = _multi_frame(dataset, affine, [index for _, index in part])
            pointers = ("StackID", "MRArterialSpinLabelingSequence")
            dataset.DimensionIndexSequence = [item(DimensionIndexPointer=p) for p in pointers]
            if len(parts) > 1:
                dataset.update(
                    {"ConcatenationUID": "1.2.3", "InConcatenationTotalNumber": len(parts)}
                )
        for holder, (volume, _) in zip(holders, part, strict=True):
            for key, value in traits[volume].items():
                holder.update({key: value}) if isinstance(key, str) else holder.add_new(key, *value)
        dataset.file_meta.TransferSyntaxUID = syntax or ExplicitVRLittleEndian
        paths.append(save(dataset, folder / f"{values['SeriesInstanceUID'][-6:]}{name}"))
    return paths


def write_seg(path, segments, affine):
    """Only the frames that have voxels, shuffled. Boolean segments are packed into bits."""
    from pydicom.pixels import pack_bits

    frames = [
        (number, index, plane)
        for number, voxels in enumerate(segments.values(), start=1)
        for index, plane in enumerate(voxels)
        if plane.any()
    ]
    frames = [frames[n] for n in np.random.default_rng(0).permutation(len(frames))]
    pixels = np.array([plane for *_, plane in frames])
    dataset = header(SEG, "SEG", SegmentationType="FRACTIONAL")
    dataset.set_pixel_data(pixels.astype(np.uint8), "MONOCHROME2", 8)
    if pixels.dtype == bool:
        dataset.update(
            {"SegmentationType": "BINARY", "BitsAllocated": 1, "BitsStored": 1, "HighBit": 0}
        )
        dataset.PixelData = pack_bits(pixels.astype(np.uint8))
    dataset.SegmentSequence = [
        item(SegmentNumber=number, SegmentLabel=name) for number, name in enumerate(segments, 1)
    ]
    groups = _multi_frame(dataset, affine, [index for _, index, _ in frames])
    for group, (number, *_) in zip(groups, frames, strict=True):
        group.SegmentIdentificationSequence = [item(ReferencedSegmentNumber=number)]
    return save(dataset, path)


def write_rtstruct(path, structures, affine, series=None, **values):
    """Each structure is a list of polygons, whose corners are array indices."""
    dataset = header(RTSTRUCT, "RTSTRUCT", **values)
    dataset.StructureSetROISequence = [
        item(ROINumber=number, ROIName=name) for number, name in enumerate(structures, 1)
    ]
    dataset.ROIContourSequence = [
        item(
            ReferencedROINumber=number,
            ContourSequence=[
                item(
                    ContourGeometricType="CLOSED_PLANAR",
                    NumberOfContourPoints=len(polygon),
                    ContourData=decimals(np.array(polygon) @ affine[:3, :3].T + affine[:3, 3]),
                )
                for polygon in polygons
            ],
        )
        for number, polygons in reversed(list(enumerate(structures.values(), 1)))
    ]
    if series is not None:
        study = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID=series)])
        dataset.ReferencedFrameOfReferenceSequence = [item(RTReferencedStudySequence=[study])]
    return save(dataset, path)


def rectangle(index, rows, columns):
    """The outline of voxels[index, rows[0]:rows[1], columns[0]:columns[1]]."""
    (top, bottom), (left, right) = np.array([rows, columns]) - 0.5
    return [(index, top, left), (index, top, right), (index, bottom, right), (index, bottom, left)]


def write_nifti(path, voxels, affine):
    path.parent.mkdir(parents=True, exist_ok=True)
    ras = np.diag([-1, -1, 1, 1]) @ affine[:, [2, 1, 0, 3]]
    nibabel.save(nibabel.Nifti1Image(voxels.T, ras, dtype=voxels.dtype), path)
    return path


def placed(orientation="axial", spacing=(3.0, 0.9, 0.8)):
    """The affine of an axial, sagittal or oblique scan."""
    from scipy.spatial.transform import Rotation

    axes = {
        "axial": np.eye(3)[::-1],
        "sagittal": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]),
        "oblique": Rotation.from_euler("xyz", [17, -9, 24], degrees=True).as_matrix()[:, ::-1],
    }[orientation]
    affine = np.eye(4)
    affine[:3] = np.column_stack([axes * spacing, [-31.5, 12.25, 40.0]])
    return affine
