"""Compressed frames that pydicom does not decode: deflated ones, and those of one bit a pixel."""

import zlib
from math import ceil, prod
from typing import Any

import numpy as np

from radstudy.runtime.arrays import Array

_DEFLATED_FRAMES, _RLE = "1.2.840.10008.1.2.8.1", "1.2.840.10008.1.2.5"


def is_packed(dataset: Any) -> bool:
    syntax = dataset.file_meta.TransferSyntaxUID
    return bool(syntax == _DEFLATED_FRAMES or (syntax == _RLE and dataset.BitsAllocated == 1))


def unpacked(dataset: Any) -> Array:
    """Each frame is expanded by itself, and then read as an uncompressed one."""
    from pydicom.encaps import generate_frames
    from pydicom.pixels import as_pixel_options, get_decoder
    from pydicom.uid import ExplicitVRLittleEndian

    shape, bits = (dataset.Rows, dataset.Columns), dataset.BitsAllocated
    count = int(dataset.get("NumberOfFrames") or 1)
    size = ceil(prod(shape) * bits / 8)
    options, frames = as_pixel_options(dataset, number_of_frames=1, pixel_keyword="PixelData"), []
    for frame in generate_frames(dataset.PixelData, number_of_frames=count):
        if dataset.file_meta.TransferSyntaxUID == _DEFLATED_FRAMES:
            content = zlib.decompressobj(-zlib.MAX_WBITS).decompress(frame, size)
        else:
            try:  # some writers give each pixel a byte
                content = np.packbits(_run_lengths(frame, prod(shape)), bitorder="little").tobytes()
            except RuntimeError:
                content = _run_lengths(frame, size).tobytes()
        frames.append(get_decoder(ExplicitVRLittleEndian).as_array(content, **options)[0])
    return np.array(frames)


def _run_lengths(frame: bytes, size: int) -> Array:
    """So many bytes of an RLE frame, which pydicom decodes as one row of an 8-bit picture."""
    from pydicom.encaps import encapsulate
    from pydicom.pixels import get_decoder
    from pydicom.uid import RLELossless

    content, _ = get_decoder(RLELossless).as_buffer(
        encapsulate([frame]),
        validate=False,  # no picture's row is so long
        decoding_plugin="pydicom",
        rows=1,
        columns=size,
        number_of_frames=1,
        samples_per_pixel=1,
        bits_allocated=8,
        bits_stored=8,
        pixel_representation=0,
        photometric_interpretation="MONOCHROME2",
    )
    return np.frombuffer(content, np.uint8)
