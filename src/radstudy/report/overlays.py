"""The pictures of each case: its slice with the regions' outlines, and its preprocessing steps."""

from dataclasses import dataclass
from io import BytesIO
from itertools import cycle

import numpy as np
from PIL import Image, ImageColor

from radstudy.imaging.extraction.cohort import MeasuredCase
from radstudy.imaging.extraction.overlay import Overlay
from radstudy.imaging.preprocess.prepare import StepCheck
from radstudy.imaging.preprocess.slices import outline
from radstudy.report.drawing import Context
from radstudy.report.html import data_url
from radstudy.runtime.arrays import Array

REGION_COLOURS = (
    "#e69f00",
    "#56b4e9",
    "#009e73",
    "#cc79a7",
    "#f0e442",
    "#d55e00",
    "#0072b2",
    "#999933",
)

_GALLERY_BYTES = 16e6  # however large the cohort: later cases get smaller pictures
_FULL_SIZE_CASES = 40
_SMALLEST_SIDE = 24  # pixels; below this, a case's steps keep only their numbers


@dataclass(frozen=True, eq=False)
class CaseCard:
    id: str
    notes: tuple[str, ...]
    overlay: str
    checks: tuple[StepCheck, ...]
    check_pictures: str | None  # side by side, in the order of `checks`

    @property
    def doubtful(self) -> bool:
        return any(check.doubtful for check in self.checks)


def gallery(context: Context) -> list[CaseCard]:
    """A card for each case, in the order of the table `cases`."""
    cases = context.cases
    order = [case for case in context.tables["cases"]["id"] if case in cases] if cases else []
    cards, bytes_left, scale = [], _GALLERY_BYTES, 1.0
    for place, case in enumerate(order):
        cards.append(card := case_card(case, cases[case], scale))
        size = len(card.overlay) + len(card.check_pictures or "") + 200 * len(card.checks)
        bytes_left -= size
        if _FULL_SIZE_CASES <= place + 1 < len(order):
            allowed = max(bytes_left, 0) / (len(order) - place - 1)
            scale = float(np.clip(scale * np.sqrt(allowed / size), 0.1, 1.0))
    return cards


def case_card(case: str, measured: MeasuredCase, scale: float = 1.0) -> CaseCard:
    checks = measured.checks
    pictures = [check.picture for check in checks]
    steps = None
    if pictures and scale * len(pictures[0]) >= _SMALLEST_SIDE:
        steps = jpeg_url(_tiled(pictures), scale)
    return CaseCard(
        case,
        measured.notes,
        jpeg_url(outlined(measured.overlay), max(scale, 0.3)),
        checks,
        steps,
    )


def outlined(overlay: Overlay) -> Array:
    """The sequences side by side, as (row, column, RGB)."""
    panels = np.repeat(overlay.grey[..., None], 3, axis=-1)
    for region, colour in reversed(list(zip(overlay.regions, cycle(REGION_COLOURS)))):
        panels[:, outline(region)] = ImageColor.getrgb(colour)
    return np.hstack(list(panels))


def _tiled(pictures: list[Array]) -> Array:
    """Two to a row."""
    height, width, _ = np.max([picture.shape for picture in pictures], axis=0)
    sheet = np.zeros(
        ((len(pictures) + 1) // 2 * height, min(len(pictures), 2) * width, 3), np.uint8
    )
    for place, picture in enumerate(pictures):
        top, left = place // 2 * height, place % 2 * width
        sheet[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return sheet


def jpeg_url(pixels: Array, scale: float = 1.0) -> str:
    image, file = Image.fromarray(pixels), BytesIO()
    image.thumbnail((image.width * scale, image.height * scale))
    image.save(file, "JPEG", quality=75, subsampling=0, optimize=True)
    return data_url(file.getvalue(), "jpeg")
