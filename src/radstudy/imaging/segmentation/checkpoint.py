"""Reads a TensorFlow 1 checkpoint without TensorFlow.

Its index is an uncompressed LevelDB table from each tensor's name to a protocol buffer, which says
where the tensor lies in the data file. Only files of a known hash are read, so none is checked.
"""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np

from radstudy.runtime.arrays import Floats

_FOOTER_BYTES = 48
_SHAPE, _OFFSET, _SIZE = 2, 4, 5  # fields of a BundleEntryProto
_DIMENSION, _LENGTH = 2, 1  # of a TensorShapeProto, and of one of its dimensions
_VARINT, _BYTES = 0, 2  # protocol buffers' wire types; the only other one here is 32 bits


def read_checkpoint(index: bytes, data: bytes) -> dict[str, Floats]:
    """Every tensor by its name. They are all little-endian float32."""
    footer = BytesIO(index[-_FOOTER_BYTES:])
    _block(index, footer)  # metadata
    tensors = {}
    for _, handle in _entries(_block(index, footer)):
        for name, entry in _entries(_block(index, BytesIO(handle))):
            if name:  # the nameless entry is a header
                fields = dict(_fields(entry))
                sides = (side for key, side in _fields(fields[_SHAPE]) if key == _DIMENSION)
                shape = [dict(_fields(side))[_LENGTH] for side in sides]
                flat = np.frombuffer(data, "<f4", fields[_SIZE] // 4, fields.get(_OFFSET, 0))
                tensors[name.decode()] = flat.reshape(shape)
    return tensors


def _block(table: bytes, handle: BytesIO) -> bytes:
    """The entries of the block at a handle's offset, without the restart points that end it."""
    start = _varint(handle)
    end = start + _varint(handle)
    restarts = int.from_bytes(table[end - 4 : end], "little")
    return table[start : end - 4 * (restarts + 1)]


def _entries(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Keys and values. A key is stored without the start that it shares with the one before."""
    stream, key = BytesIO(block), b""
    while stream.tell() < len(block):
        shared, own, length = _varint(stream), _varint(stream), _varint(stream)
        key = key[:shared] + stream.read(own)
        yield key, stream.read(length)


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    stream = BytesIO(message)
    while stream.tell() < len(message):
        number, wire_type = divmod(_varint(stream), 8)
        if wire_type == _VARINT:
            yield number, _varint(stream)
        else:
            yield number, stream.read(_varint(stream) if wire_type == _BYTES else 4)


def _varint(stream: BytesIO) -> int:
    """Seven bits to a byte, lowest first; the eighth says that more follow."""
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * _varint(stream)
