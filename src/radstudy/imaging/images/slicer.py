"""3D Slicer's `.seg.nrrd`: named segments, in as many layers as their overlaps need."""

from functools import partial
from itertools import count, takewhile

from radstudy.imaging.images.grid import Image
from radstudy.imaging.images.itk import ItkFile
from radstudy.imaging.images.structures import Mask, Structure, tight
from radstudy.runtime.errors import RadstudyError


def slicer_segments(file: ItkFile) -> Mask | None:
    """The segments, if the file describes any.

    Each layer reuses label values, so the segments of a file with layers are numbered from 1.
    """
    fields, structures = file.fields, []
    for position in takewhile(lambda n: f"Segment{n}_Name" in fields, count()):
        # Before Slicer 4.11, each segment had a layer of its own and no label value.
        layer = fields.get(f"Segment{position}_Layer", str(position))
        value = fields.get(f"Segment{position}_LabelValue", "0")
        if not (layer.isdecimal() and value.isdecimal() and int(layer) < file.volume_count):
            raise RadstudyError(f"its header misdescribes segment {position}")
        label = int(value) if int(value) and file.volume_count == 1 else position + 1
        draw = partial(_segment, file, int(layer), int(value))
        structures.append(Structure(label, fields[f"Segment{position}_Name"], draw))
    return Mask(structures) if structures else None


def _segment(file: ItkFile, layer: int, value: int) -> Image | None:
    voxels = file.volumes[layer]
    return tight(Image(voxels == value if value else voxels != 0, file.grid))
