"""3D Slicer's `.seg.nrrd`: named segments, in as many layers as their overlaps need."""

import re
from functools import partial

from radstudy.imaging.images.grid import Image
from radstudy.imaging.images.itk import ItkFile
from radstudy.imaging.images.structures import PROBABILITY_MAP, Mask, Structure, tight
from radstudy.runtime.errors import RadstudyError


def slicer_segments(file: ItkFile) -> Mask | None:
    """The segments, if the file describes any.

    Each layer reuses label values, so the segments of a file with layers are numbered from 1.
    """
    fields, structures, is_flat = file.fields, [], file.volume_count == 1
    described = (re.fullmatch(r"Segment(\d+)_(Name|ID)", key) for key in fields)
    positions = sorted({int(found[1]) for found in described if found})
    for position in positions:
        # Before Slicer 4.11, each segment had a layer of its own and no label value.
        value = fields.get(f"Segment{position}_LabelValue", "0")
        layer = fields.get(f"Segment{position}_Layer", str(0 if is_flat else position))
        if not (layer.isdecimal() and value.isdecimal() and int(layer) < file.volume_count) or (
            is_flat and len(positions) > 1 and not int(value)
        ):
            raise RadstudyError(f"its header does not say which voxels are segment {position}'s")
        label = int(value) if int(value) and is_flat else position + 1
        name = fields.get(f"Segment{position}_Name", fields.get(f"Segment{position}_ID"))
        structures.append(Structure(label, name, partial(_segment, file, int(layer), int(value))))
    kinds = [fields.get(f"Segmentation_{word}Representation", "") for word in ("Master", "Source")]
    if "Fractional labelmap" in kinds:
        raise RadstudyError(PROBABILITY_MAP)
    return Mask(structures, file.notes, numbered_freely=not is_flat) if structures else None


def _segment(file: ItkFile, layer: int, value: int) -> Image | None:
    voxels = file.volumes[layer]
    return tight(Image(voxels == value if value else voxels != 0, file.grid))
