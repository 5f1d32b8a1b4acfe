"""The stored pixel values of a DICOM file, whatever their compression."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from radstudy.imaging.images.dicom.files import DicomFile, parsing
from radstudy.imaging.images.dicom.packed import is_packed, unpacked
from radstudy.imaging.images.stored import DAMAGED
from radstudy.runtime.arrays import Array
from radstudy.runtime.errors import RadstudyError

_PIXEL_MODULE = (
    "SamplesPerPixel Rows Columns NumberOfFrames BitsAllocated BitsStored HighBit "
    "PixelRepresentation PixelData"
)
_LITTLE_ENDIAN = ("1.2.840.10008.1.2", "1.2.840.10008.1.2.1")
_LOSSY_JPEG = ("1.2.840.10008.1.2.4.50", "1.2.840.10008.1.2.4.51")
_MULTI_FRAME_PICTURE = "1.2.840.10008.5.1.4.1.1.7.3"


def stored_pixels(file: DicomFile) -> Array:
    """The values before any slope and intercept, as (frame, row, column)."""
    from pydicom.pixels import get_decoder

    try:
        with parsing():
            if (plain := _uncompressed(file)) is not None:
                return plain
            dataset = _read_dataset(file.path)
            if is_packed(dataset):
                return unpacked(dataset).reshape(len(file.frames), *file.shape)
            decoder = get_decoder(dataset.file_meta.TransferSyntaxUID)
            is_deep_jpeg = decoder.UID in _LOSSY_JPEG and dataset.BitsStored > 8
            by_pydicom = decoder.is_available and not is_deep_jpeg
            pixels: Array = decoder.as_array(dataset)[0] if by_pydicom else _by_itk(dataset)
            return pixels.reshape(len(file.frames), *file.shape)
    except RuntimeError as error:
        raise RadstudyError(f"its pixels cannot be decoded: {DAMAGED}") from error


def _uncompressed(file: DicomFile) -> Array | None:
    """Whole numbers that lie in the file as they are, which spares parsing its header again."""
    assert file.encoding is not None
    syntax, bits, bits_stored, is_signed, place = file.encoding
    if syntax not in _LITTLE_ENDIAN or bits not in (8, 16) or not place or not place.holds_integers:
        return None
    pixels = np.empty((len(file.frames), *file.shape), f"<{'i' if is_signed else 'u'}{bits // 8}")
    with file.path.open("rb", buffering=0) as stream:
        stream.seek(place.offset)
        if min(stream.readinto(pixels.data), place.length) < pixels.nbytes:
            raise EOFError
    if (unused := bits - bits_stored) > 0:  # these bits may hold anything, such as an overlay
        pixels <<= unused
        pixels >>= unused
    return pixels


def _read_dataset(path: Path) -> Any:
    from pydicom import dcmread
    from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

    dataset = dcmread(path, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:  # an old file without a preamble
        implicit = dataset.original_encoding[0]
        syntax = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def _by_itk(dataset: Any) -> Array:
    """ITK decodes lossless and 12-bit JPEG, which pydicom cannot.

    It gets the pixels alone, because it would apply one frame's slope to all.
    """
    import SimpleITK
    from pydicom import Dataset, FileMetaDataset

    bare = Dataset(
        {dataset[key].tag: dataset[key] for key in _PIXEL_MODULE.split() if key in dataset}
    )
    bare.PhotometricInterpretation = "MONOCHROME2"
    bare.SOPClassUID, bare.SOPInstanceUID = _MULTI_FRAME_PICTURE, "2.25.1"
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    with TemporaryDirectory() as scratch:
        bare.save_as(path := Path(scratch) / "pixels.dcm", enforce_file_format=True)
        pixels: Array = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))
    return pixels
