"""From the stored values of a DICOM frame to real ones.

A real-world value mapping (PS3.3 C.7.6.16.2.11) starts from the stored values, so it takes the
place of the rescale or look-up table (C.11.1), and never follows it.
"""

from dataclasses import dataclass
from math import inf

import numpy as np

from radstudy.imaging.images.dicom.header import Header
from radstudy.runtime.arrays import Array, Floats
from radstudy.runtime.errors import RadstudyError


@dataclass(frozen=True)
class ValueMap:
    """A line or a table, for the stored values from `first` to `last`."""

    slope: float = 1.0
    intercept: float = 0.0
    table: tuple[float, ...] = ()
    first: float = -inf
    last: float = inf
    is_real_world: bool = False

    def __call__(self, stored: Array) -> Floats:
        if self.table:
            rows = stored.astype(int) - int(self.first)
            return np.asarray(np.take(self.table, rows, mode="clip"), float)
        return np.asarray(stored * np.float64(self.slope) + self.intercept)


AS_STORED = (ValueMap(),)


def value_maps(frame: Header) -> tuple[ValueMap, ...]:
    mappings = (_real_world(item, frame) for item in frame.items("RealWorldValueMappingSequence"))
    if found := tuple(mapping for mapping in mappings if mapping.table or mapping.slope):
        return found
    for item in frame.items("ModalityLUTSequence"):
        first = _as_stored(item.numbers("LUTDescriptor")[1], frame)
        return (ValueMap(table=item.numbers("LUTData"), first=first),)
    slope, intercept = frame.numbers("RescaleSlope"), frame.numbers("RescaleIntercept")
    if not slope and not intercept:
        return AS_STORED
    return (ValueMap((slope and slope[0]) or 1.0, (intercept and intercept[0]) or 0.0),)


def _real_world(item: Header, frame: Header) -> ValueMap:
    first, last = (
        item.number(f"DoubleFloatRealWorldValue{end}ValueMapped") for end in ("First", "Last")
    )
    if first is None and frame.number("BitsAllocated") in (8, 16):  # else 16 bits cannot hold them
        ends = (item.number(f"RealWorldValue{end}ValueMapped") for end in ("First", "Last"))
        first, last = (None if end is None else _as_stored(end, frame) for end in ends)
    table = item.numbers("RealWorldValueLUTData")
    if first is None or last is None or first >= last:
        if table:
            raise ValueError("the table does not say which values it maps")
        first, last = -inf, inf
    slope, intercept = item.number("RealWorldValueSlope"), item.number("RealWorldValueIntercept")
    return ValueMap(slope or 0.0, intercept or 0.0, table, first, last, is_real_world=True)


def _as_stored(value: float, frame: Header) -> float:
    """A 16-bit value is signed if the pixels are, which a file without VRs does not repeat."""
    return value - 65536 if value > 32767 and frame.number("PixelRepresentation") else value


def real_values(stored: Array, maps: tuple[ValueMap, ...]) -> Floats:
    """A stored value outside every real-world mapping has no real value, and is NaN."""
    if not maps[0].is_real_world:
        return maps[0](stored)
    real = np.full(stored.shape, np.nan)
    for mapping in maps:
        covered = (stored >= mapping.first) & (stored <= mapping.last)
        values, earlier = mapping(stored[covered]), real[covered]
        if (np.abs(values - earlier) > 1e-6 * np.abs(values)).any():
            raise RadstudyError(
                "it has several real-world value mappings that disagree, as for two units. "
                "Convert it to NIfTI with the one that you want."
            )
        real[covered] = values
    return real
