"""Draws a case's slice with the outlines of its regions."""

from base64 import b64encode
from io import BytesIO
from itertools import cycle

import numpy as np
from PIL import Image, ImageColor

from radstudy.imaging.extraction.overlay import Overlay

REGION_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442")


def picture(overlay: Overlay) -> str:
    """The sequences side by side, as a data URL."""
    panels = np.repeat(overlay.grey[..., None], 3, axis=-1)
    for region, colour in reversed(list(zip(overlay.regions, cycle(REGION_COLOURS)))):
        padded = np.pad(region, 1)
        inner = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
        panels[:, region & ~inner] = ImageColor.getrgb(colour)
    file = BytesIO()
    Image.fromarray(np.hstack(list(panels))).save(file, "JPEG", quality=85, subsampling=0)
    return f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
