"""The stored pixel values of a DICOM file, whatever their compression."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from radstudy.imaging.images.dicom.files import DicomFile, parsing, read_dataset
from radstudy.imaging.images.stored import DAMAGED
from radstudy.runtime.arrays import Array
from radstudy.runtime.errors import RadstudyError

_PIXEL_MODULE = (
    "SamplesPerPixel Rows Columns NumberOfFrames BitsAllocated BitsStored HighBit "
    "PixelRepresentation PixelData"
)
_MULTI_FRAME_PICTURE = "1.2.840.10008.5.1.4.1.1.7.3"


def stored_pixels(file: DicomFile) -> Array:
    """The values before any slope and intercept, as (frame, row, column)."""
    from pydicom.pixels import get_decoder

    try:
        with parsing():
            dataset = read_dataset(file.path)
            decoder = get_decoder(dataset.file_meta.TransferSyntaxUID)
            pixels: Array = (
                decoder.as_array(dataset)[0] if decoder.is_available else _by_itk(dataset)
            )
            return pixels.reshape(len(file.frames), *file.shape)
    except RuntimeError as error:
        raise RadstudyError(f"its pixels cannot be decoded: {DAMAGED}") from error


def _by_itk(dataset: Any) -> Array:
    """ITK decodes lossless JPEG, which pydicom cannot.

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
