"""The elements of a DICOM header, as plain text and numbers.

A series has hundreds of headers, and few of their elements matter. pydicom builds an object for
each, which takes longer than all the rest of reading a scan. Here an element stays bytes until it
is asked for. The encoding is that of DICOM PS3.5, section 7; the dictionary is pydicom's.
"""

import struct
import zlib
from functools import cache, cached_property
from math import isfinite
from mmap import ACCESS_COPY, mmap
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from radstudy.imaging.images.stored import MOST_BYTES
from radstudy.runtime.errors import RadstudyError

# By tag: the value representation (VR) if the file states it, and the bytes or a sequence's items.
_Elements: TypeAlias = dict[int, tuple[bytes, Any]]

_INTEGER_PIXELS = 0x7FE00010
_PIXEL_TAGS = {0x7FE00008, 0x7FE00009, _INTEGER_PIXELS}
_ITEM, _END_OF_ITEM, _END_OF_SEQUENCE = 0xFFFEE000, 0xFFFEE00D, 0xFFFEE0DD
_FIRST_BLOCK = 0x10  # of a private group
_UNDEFINED_LENGTH = 0xFFFFFFFF
_FIRST_AFTER_META, _BEYOND_ALL_TAGS = 0x00030000, 1 << 32
_LONG_VRS = frozenset(b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split())  # with a 32-bit length
_SHORT_VRS = frozenset(b"AE AS AT CS DA DS DT FD FL IS LO LT PN SH SL SS ST TM UI UL US".split())
_BINARY = {b"US": "H", b"OW": "H", b"AT": "H", b"SS": "h", b"UL": "I", b"SL": "i"}
_BINARY |= {b"FL": "f", b"FD": "d", b"OD": "d"}
_LAYOUTS = {
    order: (struct.Struct(f"{order}HH2sH").unpack_from, struct.Struct(f"{order}I").unpack_from)
    for order in "<>"
}
_DEFLATED, _BIG_ENDIAN = "1.2.840.10008.1.2.1.99", "1.2.840.10008.1.2.2"
_BIG_ENDIAN_START = b"\x00\x08"  # of an old file with no meta information

# The functional groups in which an enhanced file keeps what a single slice has at the top level.
_GROUPS = [
    "UnassignedSharedConvertedAttributesSequence",
    "UnassignedPerFrameConvertedAttributesSequence",
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "FrameContentSequence",
    "SegmentIdentificationSequence",
    "MRImageFrameTypeSequence",
    "CTImageFrameTypeSequence",
    "ParametricMapFrameTypeSequence",
    "MRTimingAndRelatedParametersSequence",
    "MREchoSequence",
    "MRModifierSequence",
    "MRDiffusionSequence",
    "DiffusionGradientDirectionSequence",
    "CardiacSynchronizationSequence",
    "ContrastBolusUsageSequence",
]


class Private(NamedTuple):
    """A maker's own element, which lies in whichever block of its group the `creator` reserved."""

    creator: str
    group: int
    offset: int
    vr: bytes


Key: TypeAlias = str | Private  # a keyword of the standard, or a private element


class Header:
    """A file's header, or an item of a sequence. What is absent is empty."""

    def __init__(self, elements: _Elements, order: str, character_set: str = "") -> None:
        self._elements, self._order, self._character_set = elements, order, character_set

    def raw(self, key: Key) -> bytes:
        value = self._find(key)[1]
        return value if isinstance(value, bytes) else b""

    def text(self, key: Key) -> str:
        """Several values are parted by backslashes."""
        value = self.raw(key).strip(b" \0")
        if value.isascii() and b"\x1b" not in value:
            return value.decode()
        from pydicom.charset import convert_encodings, decode_bytes
        from pydicom.valuerep import TEXT_VR_DELIMS

        encodings = convert_encodings(self._character_set.split("\\"))
        return str(decode_bytes(value, encodings, TEXT_VR_DELIMS))

    def numbers(self, *keys: Key) -> tuple[float, ...]:
        """The values of the first of `keys` that has any. Words in their place are an error."""
        for key in keys:
            vr, value = self._find(key)
            if not value:
                continue
            if code := _BINARY.get(vr):
                count = len(value) // struct.calcsize(code)
                return struct.unpack(f"{self._order}{count}{code}", value)
            if value := value.strip(b" \0\\"):
                return tuple(map(float, value.split(b"\\")))
        return ()

    def number(self, *keys: Key) -> float | None:
        """The first value of an element that is optional, and that anonymisers fill with words."""
        for key in keys:
            try:
                values = self.numbers(key)
            except (ValueError, AttributeError, struct.error):
                continue
            if values and isfinite(values[0]):
                return values[0]
        return None

    def items(self, key: Key) -> list["Header"]:
        items = self._find(key)[1]
        if isinstance(items, bytes):
            items = _read_items(items, 0, self._order, False)[0]
        return [Header(item, self._order, self._character_set) for item in items]

    def frames(self) -> list["Header"]:
        """The header as each frame of an enhanced file sees it, or else the header itself."""
        shared = self
        for groups in self.items("SharedFunctionalGroupsSequence"):
            shared = shared._overlaid(groups)
        own = self.items("PerFrameFunctionalGroupsSequence")
        return [shared._overlaid(groups) for groups in own] or [shared]

    def _overlaid(self, groups: "Header") -> "Header":
        found = Header(dict(groups._elements), self._order)
        for group in _GROUPS:
            for item in found.items(group)[:1]:
                found._elements.update(item._elements)
        filled = {tag: element for tag, element in found._elements.items() if element[1]}
        return Header(self._elements | filled, self._order, self._character_set)

    def _find(self, key: Key) -> tuple[bytes, Any]:
        tag, usual_vr = _entry(key) if isinstance(key, str) else (self._tag_of(key), key.vr)
        element = self._elements.get(tag)
        if element is None:
            return b"", b""
        return (usual_vr, element[1]) if element[0] in (b"", b"UN") else element

    def _tag_of(self, key: Private) -> int:
        block = self._blocks.get((key.group, key.creator.upper()))
        if block is None:  # an anonymiser may take the creator and leave the maker's first block
            is_own = self._maker == key.creator[:2].upper()
            if not is_own or key.group << 16 | _FIRST_BLOCK in self._elements:
                return -1
        return key.group << 16 | (block or _FIRST_BLOCK) << 8 | key.offset

    @cached_property
    def _blocks(self) -> dict[tuple[int, str], int]:
        """By group and creator. Elements 0010 to 00FF of the odd groups name the creators."""
        return {
            (tag >> 16, name.strip(b" \0").decode("latin-1").upper()): tag & 0xFF
            for tag, (_, name) in self._elements.items()
            if tag & 0x1FF00 == 0x10000 and tag & 0xF0 and isinstance(name, bytes)
        }

    @cached_property
    def _maker(self) -> str:
        return self.text("Manufacturer")[:2].upper()


@cache
def _entry(keyword: str) -> tuple[int, bytes]:
    from pydicom.datadict import dictionary_VR, keyword_dict

    return keyword_dict[keyword], dictionary_VR(keyword)[:2].encode()


class PixelPlace(NamedTuple):
    """Where in a file its pixels lie."""

    holds_integers: bool
    offset: int
    length: int


def read_header(path: Path) -> tuple[Header, PixelPlace | None]:
    """All that comes before the pixels, with the file's meta information."""
    # Only the pages that are read are fetched. Some cloud drives allow no map but a private one.
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_COPY) as mapped:
        start = 132 if mapped[128:132] == b"DICM" else 0
        meta, start, _ = _read_elements(mapped, start, len(mapped), "<", False, _FIRST_AFTER_META)
        syntax = Header(meta, "<").text("TransferSyntaxUID")
        data, start = (_inflated(mapped[start:]), 0) if syntax == _DEFLATED else (mapped, start)
        order = ">" if syntax == _BIG_ENDIAN or data[:2] == _BIG_ENDIAN_START else "<"
        elements, _, pixels = _read_elements(data, start, len(data), order, True)
    character_set = Header(elements, order).text("SpecificCharacterSet")
    return Header(elements | meta, order, character_set), pixels


def _inflated(deflated: bytes) -> bytes:
    """Its size is measured first, so that a file past the limit takes no memory."""
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    for start in range(0, len(deflated), 1 << 14):
        size += len(inflater.decompress(deflated[start : start + (1 << 14)]))
        require_small_enough(size)
    return zlib.decompress(deflated, -zlib.MAX_WBITS)


def require_small_enough(size: int) -> None:
    if size > MOST_BYTES:
        raise RadstudyError(f"a DICOM file is larger than the limit of {MOST_BYTES / 1e9:g} GB")


def _read_elements(
    data: bytes | mmap,
    place: int,
    end: int,
    order: str,
    to_pixels: bool,
    to_tag: int = _BEYOND_ALL_TAGS,
) -> tuple[_Elements, int, PixelPlace | None]:
    """The elements up to `end` or the end of their item, the place after them, and any pixels."""
    head_at, length_at = _LAYOUTS[order]
    # The first element shows whether VRs are stated. Files misdeclare it, and items may differ.
    first_vr = data[place + 4 : place + 6]
    is_explicit = first_vr in _SHORT_VRS or first_vr in _LONG_VRS
    elements: _Elements = {}
    while place + 8 <= end:
        group, number, vr, length = head_at(data, place)
        tag = group << 16 | number
        if tag >= to_tag:
            break
        place += 8
        if tag == _END_OF_ITEM:
            break
        if is_explicit and vr in _LONG_VRS:
            length, place = length_at(data, place)[0], place + 4
        elif not (is_explicit and vr in _SHORT_VRS):
            vr, length = b"", length_at(data, place - 4)[0]
        if to_pixels and tag in _PIXEL_TAGS:
            return elements, place, PixelPlace(tag == _INTEGER_PIXELS, place, length)
        if length == _UNDEFINED_LENGTH:
            is_sequence = vr in (b"SQ", b"UN", b"") and tag not in _PIXEL_TAGS
            value, place = _read_items(data, place, order, True, is_sequence)
            elements[tag] = vr, value
        elif place + length > end:
            raise EOFError
        else:
            elements[tag] = vr, data[place : place + length]
            place += length
    return elements, place, None


def _read_items(
    data: bytes | mmap, place: int, order: str, is_delimited: bool, is_sequence: bool = True
) -> tuple[list[_Elements], int]:
    """The items of a sequence, and the place after them. Those of a compressed icon are passed."""
    head_at, length_at = _LAYOUTS[order]
    items = []
    while is_delimited or place < len(data):
        group, number, *_ = head_at(data, place)
        (length,), place = length_at(data, place + 4), place + 8
        if group << 16 | number == _END_OF_SEQUENCE:
            break
        if group << 16 | number != _ITEM:
            raise ValueError("a sequence holds something other than items")
        end = len(data) if length == _UNDEFINED_LENGTH else place + length
        if is_sequence:
            item, place, _ = _read_elements(data, place, end, order, False)
            items.append(item)
        place = place if length == _UNDEFINED_LENGTH else end
    return items, place
