"""How a scan was acquired: the few facts that may leave a header.

Only numbers pass, and text that is on a list here, so nothing that was typed at a scanner can.
"""

import re
from collections.abc import Mapping
from math import isfinite
from typing import TYPE_CHECKING, Any, TypeAlias

from radstudy.imaging.images.grid import Grid

if TYPE_CHECKING:
    from radstudy.imaging.images.dicom.header import Header

Acquisition: TypeAlias = dict[str, str | float]

# DICOM's keyword: our name, and what one unit of a BIDS sidecar is in DICOM's unit.
_NUMBERS = {
    "MagneticFieldStrength": ("field strength (T)", 1),
    "RepetitionTime": ("TR (ms)", 1000),
    "EchoTime": ("TE (ms)", 1000),
    "InversionTime": ("TI (ms)", 1000),
    "FlipAngle": ("flip angle (degrees)", 1),
    "SliceThickness": ("slice thickness (mm)", 1),
    "EchoTrainLength": ("echo train length", 1),
    "PixelBandwidth": ("pixel bandwidth (Hz)", 1),
}
_MAKERS = "Siemens Philips GE Canon Toshiba Hitachi Fujifilm UIH Bruker Hyperfine Esaote Neusoft"
_MODELS = (
    "Aera Allegra Altea Avanto Biograph Cima Espree Essenza Harmony Lumina Prisma Skyra Sola "
    "Sonata Symphony Terra Trio Verio Vida Achieva Ambition Elition Gyroscan Ingenia Intera "
    "Panorama Discovery Optima Signa Vantage Titan Galan Orian Echelon Oasis uMR"
)
_WORDS = {
    "Manufacturer": ("maker", _MAKERS),
    "ManufacturersModelName": ("model", _MODELS),
    "Modality": ("modality", "MR CT PT"),
    "MRAcquisitionType": ("acquisition type", "2D 3D"),
    "LossyImageCompression": ("lossy compression", "yes"),
}
_ENHANCED_SPELLING = {"EchoTime": "EffectiveEchoTime", "InversionTime": "InversionTimes"}


def from_dicom(frame: "Header", is_lossy: bool) -> Acquisition:
    stated: dict[str, Any] = {
        key: frame.number(_ENHANCED_SPELLING.get(key, key), key) for key in _NUMBERS
    }
    stated |= {key: frame.text(key.replace("Manufacturers", "Manufacturer")) for key in _WORDS}
    stated["LossyImageCompression"] = "yes" if is_lossy else ""
    facts = _allowed(stated, in_bids_units=False)
    field = facts.get("field strength (T)")
    if isinstance(field, float) and field > 100:  # older GE scanners write gauss
        facts["field strength (T)"] = field / 10_000
    return facts


def from_sidecar(sidecar: Mapping[str, Any]) -> Acquisition:
    return _allowed(sidecar, in_bids_units=True)


def as_sidecar(facts: Acquisition) -> Acquisition:
    """The same facts under BIDS' names and in its units."""
    sidecar: Acquisition = {key: facts[name] for key, (name, _) in _WORDS.items() if name in facts}
    for key, (name, unit) in _NUMBERS.items():
        if name in facts:
            sidecar[key] = round(float(facts[name]) / unit, 9)
    return sidecar


def from_grid(grid: Grid) -> Acquisition:
    """Voxel size, from the smallest side to the largest, and the number of voxels along each."""
    sides = sorted(zip(grid.spacing.round(3).tolist(), grid.shape, strict=True), key=_side)
    return {
        "pixel size (mm)": sides[0][0],
        "slice spacing (mm)": sides[2][0],
        "voxel size (mm)": " x ".join(f"{side:g}" for side, _ in sides),
        "shape": " x ".join(str(count) for _, count in sides),
    }


def _side(axis: tuple[float, int]) -> tuple[float, int]:
    return axis[0], -axis[1]


def _allowed(stated: Mapping[str, Any], in_bids_units: bool) -> Acquisition:
    facts: Acquisition = {}
    for key, (name, words) in _WORDS.items():
        text = str(stated.get(key)).replace("General Electric", "GE").replace("TrioTim", "Trio")
        written = re.split(r"[^a-z0-9]+", text.casefold())
        if word := next((word for word in words.split() if word.casefold() in written), None):
            facts[name] = word
    for key, (name, unit) in _NUMBERS.items():
        value = stated.get(key)
        if isinstance(value, int | float) and isfinite(value) and 0 < value < 100_000:
            facts[name] = round(float(value) * (unit if in_bids_units else 1), 6)
    return facts
