"""Holds what an RTSTRUCT or SEG says that it was drawn on against the scans that it is given."""

from collections.abc import Collection, Iterator

from radstudy.imaging.images.dicom.completeness import slices_missing
from radstudy.imaging.images.dicom.files import DicomFile, parsing
from radstudy.imaging.images.dicom.header import Header, read_header
from radstudy.imaging.images.grid import DicomIdentity
from radstudy.imaging.images.space import SAME_SPACE, Place, Space, require_one_form
from radstudy.runtime.errors import RadstudyError


def require_belonging(mask: DicomFile, header: Header, space: Space) -> list[str]:
    """Refuse a mask that says it is another scan's, or shows a scan to be cut short. Gives notes.

    Only what both headers state is compared, and only a DICOM scan states whose it is.
    """
    require_one_form(space)
    scans, moved = (
        {name: scan.identity for name, scan in group.items() if scan.identity}
        for group in (space.scans, space.moved)
    )
    if not scans:
        return []
    with parsing():
        frames, listed = _frames(header), _listed_images(header)
        groups = [images for images in listed.values() if images] or list(_used_images(header))
    everything = {*listed, *(image for images in groups for image in images)}
    referenced = [
        name
        for name, scan in (scans | moved).items()
        if everything & (scan.series | scan.instances)
    ]
    _require_all_slices(groups, scans | moved)
    strangers = [
        name
        for name, scan in scans.items()
        if mask.patient and scan.patient not in ("", mask.patient) and not referenced
    ]
    if space.is_shared:
        return [f"it names another patient than {name} does" for name in strangers]
    if strangers:
        raise RadstudyError(
            f"it names another patient than {strangers[0]} does. Is it this case's mask? "
            f"{SAME_SPACE}"
        )
    if referenced and referenced[0] in moved:
        raise RadstudyError(
            f"it was drawn on {referenced[0]}, which registration moves. Add drawn_on = "
            f'"{referenced[0]}" to [mask].'
        )
    require_frame(frames, space)
    shares_frame = any(scan.frame_of_reference in frames for scan in scans.values())
    if everything and not (referenced or shares_frame) and len(scans) == len(space.scans):
        raise RadstudyError(
            f"it was drawn on another series than {next(iter(scans))}. {SAME_SPACE}"
        )
    return []


def scan_drawn_on(mask: DicomFile, scans: Collection[Place]) -> Place:
    """The scan that a mask refers to, or else the only one in its frame of reference."""
    with parsing():
        header = read_header(mask.path)[0]
        frames, listed = _frames(header), _listed_images(header)
        named = set(listed).union(*listed.values(), *_used_images(header))
    known = {scan: scan.identity for scan in scans if scan.identity}
    for scan, identity in known.items():
        if named & (identity.series | identity.instances):
            return scan
    in_frame = [scan for scan, identity in known.items() if identity.frame_of_reference in frames]
    if len(in_frame) == 1:
        return in_frame[0]
    if not named and (in_frame or not frames):
        raise RadstudyError("it does not say which scan it was drawn on")
    raise RadstudyError("the scan that this mask was drawn on was not converted")


def require_frame(frames: Collection[str], space: Space) -> None:
    """Coordinates mean the same only within one frame of reference (PS3.3 C.7.4.1)."""
    for name, scan in space.scans.items() if frames and not space.is_shared else ():
        if scan.identity and scan.identity.frame_of_reference not in ("", *frames):
            raise RadstudyError(
                f"it has another frame of reference than {name}, so it was drawn on another scan, "
                f"such as a planning CT or another patient's. {SAME_SPACE}"
            )


def _require_all_slices(groups: Collection[set[str]], scans: dict[str, DicomIdentity]) -> None:
    """A missing first or last slice leaves no gap, but the mask may list it."""
    present = set().union(*(scan.instances for scan in scans.values()))
    for name, scan in scans.items():
        listed = set().union(*(images for images in groups if images & scan.instances))
        if lost := listed - present:
            raise slices_missing(f"it lists {len(listed)} of {name}, which lacks {len(lost)}")


def _frames(header: Header) -> set[str]:
    """The frames of reference of the mask's coordinates, from the surest place that has any."""
    for items, keyword in (
        (header.items("StructureSetROISequence"), "ReferencedFrameOfReferenceUID"),
        (header.items("ReferencedFrameOfReferenceSequence"), "FrameOfReferenceUID"),
        ([header], "FrameOfReferenceUID"),
    ):
        if found := _uids(items, keyword):
            break
    return found


def _listed_images(header: Header) -> dict[str, set[str]]:
    """By series, the images that the mask lists as a whole."""
    listed: dict[str, set[str]] = {}
    by_frame = ("ReferencedFrameOfReferenceSequence", "RTReferencedStudySequence")
    for path, images in (
        (("ReferencedSeriesSequence",), "ReferencedInstanceSequence"),
        ((*by_frame, "RTReferencedSeriesSequence"), "ContourImageSequence"),
    ):
        for series in _below([header], *path):
            for uid in _uids([series], "SeriesInstanceUID"):
                listed.setdefault(uid, set()).update(_uids(series.items(images)))
    return listed


def _used_images(header: Header) -> Iterator[set[str]]:
    """The images that each structure's contours, or a SEG's frames, refer to."""
    for structure in _below([header], "ROIContourSequence"):
        yield _uids(_below([structure], "ContourSequence", "ContourImageSequence"))
    by_frame = ("PerFrameFunctionalGroupsSequence", "DerivationImageSequence")
    yield _uids(_below([header], *by_frame, "SourceImageSequence"))


def _below(items: list[Header], *sequences: str) -> list[Header]:
    """The items at the end of a path of nested sequences."""
    for keyword in sequences:
        items = [inner for item in items for inner in item.items(keyword)]
    return items


def _uids(items: list[Header], keyword: str = "ReferencedSOPInstanceUID") -> set[str]:
    return {item.text(keyword) for item in items} - {""}
