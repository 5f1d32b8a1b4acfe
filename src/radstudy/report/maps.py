"""One picture of a region's voxel maps: the same slice of each, beside the scan."""

import re
from math import ceil
from pathlib import Path

import matplotlib
import numpy as np
import PIL.Image
from PIL import ImageColor, ImageDraw, ImageFont

from radstudy.imaging.extraction.maps import RegionMaps
from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.preprocess.slices import grey, nearest, outline, plane, thickest_point
from radstudy.report.overlays import REGION_COLOURS
from radstudy.runtime.arrays import Array

_MOST_SHOWN = 199
_COLUMNS = 10
_SIDE, _CAPTION, _GAP, _HEADING = 180, 52, 14, 64  # pixels
_TYPEFACE = "fonts/ttf/DejaVuSans.ttf"  # which comes with Matplotlib
_MARGIN = 4  # voxels round the region


def draw_maps(maps: RegionMaps, path: Path) -> None:
    names = list(maps.values)[:_MOST_SHOWN]
    region, places = _region(maps)
    view_name, view = _view(region)
    columns = min(max(len(names) + 1, 4), _COLUMNS)
    height = _HEADING + ceil((len(names) + 1) / columns) * (_SIDE + _CAPTION)
    sheet = PIL.Image.new("RGB", (_GAP + columns * (_SIDE + _GAP), height), "white")
    pen, typeface = ImageDraw.Draw(sheet), Path(matplotlib.get_data_path(), _TYPEFACE)

    def write(text: str, top: int, left: int, size: int) -> None:
        pen.text((left, top), text, "black", ImageFont.truetype(str(typeface), size), spacing=3)

    def add(number: int, tile: Array, caption: str) -> None:
        top = _HEADING + number // columns * (_SIDE + _CAPTION)
        left = _GAP + number % columns * (_SIDE + _GAP)
        sheet.paste(PIL.Image.fromarray(tile), (left, top))
        write(caption, top + _SIDE + 3, left, 10)

    scan = np.repeat(grey(nearest(maps.scan, view)[0])[..., None], 3, axis=-1)
    outlined = scan.copy()
    outlined[outline(nearest(region, view)[0] > 0)] = ImageColor.getrgb(REGION_COLOURS[0])
    add(0, outlined, "The image and its region")
    colours = matplotlib.colormaps["viridis"](np.arange(256), bytes=True)[:, :3]
    for number, name in enumerate(names, 1):
        voxels = np.full(region.grid.shape, np.nan)
        voxels[places] = maps.values[name][maps.sources]
        values, tile, span = nearest(Image(voxels, region.grid), view)[0], scan // 2, "undefined"
        if (known := np.isfinite(values)).any():
            low, high = np.percentile(values[known], (1, 99))
            tile[known] = colours[grey(values, (low, high))[known]]
            span = f"{low:.4g} to {high:.4g}"
        add(number, tile, f"{_wrapped(name)}\n{span}")
    shown = f": the first {len(names)} of {len(maps.values):,}" * (len(names) < len(maps.values))
    write(f"Voxel maps in one {view_name} slice{shown}", 10, _GAP, 17)
    sheet.paste(PIL.Image.fromarray(np.tile(colours[::2], (12, 1, 1))), (_GAP, 39))
    write("Each from its 1st to its 99th percentile in the slice", 38, _GAP + 138, 12)
    sheet.save(path)


def _region(maps: RegionMaps) -> tuple[Image, tuple[Array, ...]]:
    """The mapped voxels in a box round them, and their indices in it."""
    box = tuple(slice(along.min() - _MARGIN, along.max() + _MARGIN + 1) for along in maps.places)
    grid = maps.scan.grid.crop(box)
    places = tuple(along - part.start for along, part in zip(maps.places, box, strict=True))
    voxels = np.zeros(grid.shape, np.uint8)
    voxels[places] = 1
    return Image(voxels, grid), places


def _view(region: Image) -> tuple[str, Grid]:
    """Axial, unless the region lies in one slice of another kind."""
    sides = zip(region.grid.patient_axes, region.grid.shape, strict=True)
    across = max((axis for axis, side in sides if side == 2 * _MARGIN + 1), default=2)
    name = ("sagittal", "coronal", "axial")[across]
    return name, plane(name, region.grid, thickest_point(region), _SIDE)


def _wrapped(name: str) -> str:
    """A long name takes two lines, which part between its words."""
    cuts = [found.end() for found in re.finditer(r"[_-]|[a-z](?=[A-Z])", name)]
    cut = min(cuts, key=lambda place: max(place, len(name) - place))
    return name if len(name) <= 30 else f"{name[:cut]}\n{name[cut:]}"
