"""One lesion out of a mask that holds several."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np

from radstudy.imaging.images.grid import Image, bounding_box
from radstudy.imaging.images.masks import build_regions
from radstudy.imaging.images.region_specs import Part, Stages
from radstudy.imaging.images.resample import resample_mask
from radstudy.imaging.images.structures import Mask, Structure, name_matches
from radstudy.runtime.arrays import Array, Bools
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.settings import Settings

_SURROUNDINGS = ("oedema", "edema", "whole")  # regions that may run from one lesion to the next
USUAL_LESION_NAMES = ("GTV*", "tumour*", "tumor*", "lesion*", "met*", "BM*")


class LesionColumn(Settings):
    """Several lesions in one mask, each with its own row in the sheet."""

    column: str
    """The column that gives each row's label, or structure name, in the mask."""


Lesions: TypeAlias = Literal["together", "largest"] | LesionColumn


def lesion_regions(
    masks: Mapping[str, Mask],
    stages: Stages,
    way: Lesions,
    label: Part | None,
    names: Sequence[str] = (),
) -> tuple[dict[str, Image], Image]:
    """The regions that the masks give, and every lesion of the masks, measured or not.

    The regions are those to measure, the sources of rings and habitats, and any `other_lesions`.
    `label` is the label or name, in the first mask, that the sheet gives this row's lesion.
    `names` say which of that mask's named structures are lesions.
    """
    first = next(iter(masks.values()))
    chosen = [] if label is None else first.find(label)
    if label is not None and not chosen:
        raise RadstudyError(f"the mask has no lesion {label!r}. {first.holdings()}")
    # Every label is some lesion, but a named structure may be anything, such as the brain.
    labelled = [] if first.is_named else first.structures
    unions = [chosen, labelled, _named_lesions(first, chosen, names)]
    regions, (lesion, lesions, named) = build_regions(masks, stages.from_masks, unions)
    origins = dict.fromkeys(source for name in stages.derived for source in stages.origins(name))
    tumours = {
        name: r for name, r in regions.items() if name in origins or name not in stages.sources
    }
    grid = next(iter(regions.values())).grid
    everything = Image(lesions | named | lesion | _union(tumours), grid)
    if chosen:
        kept = _belonging_to(lesion, lesions & ~lesion, regions)
    elif way == "largest":
        measured = {name: r for name, r in regions.items() if name not in stages.sources}
        kept = _largest(regions, measured or tumours)
    else:
        return regions, everything
    for source in origins:
        others = regions[source].voxels & ~resample_mask(kept[source], grid)
        kept[other_lesions(source)] = Image(others, grid)
    return kept, everything


def _named_lesions(
    mask: Mask, chosen: Sequence[Structure], names: Sequence[str]
) -> list[Structure]:
    """If the usual names miss even the chosen lesion, they cannot be trusted to find the others."""
    found = [s for s in mask.structures if any(name_matches(s.name or "", n) for n in names)]
    has_others = mask.is_named and len(mask.structures) > len(chosen)
    if tuple(names) == USUAL_LESION_NAMES and has_others and not set(chosen) <= set(found):
        raise RadstudyError(
            "preprocess.without_lesions leaves every lesion out of the z-score, but the names of "
            "the mask's structures do not show which are lesions. List them under [mask], as in "
            f'lesion_names = ["Target*", "*frontal"]. {mask.holdings()}'
        )
    return found


def other_lesions(source: str) -> str:
    """The name of what a source loses when one lesion is chosen. It has a grid of its own."""
    return f"{source} in other lesions"


def _largest(regions: Mapping[str, Image], deciding: Mapping[str, Image]) -> dict[str, Image]:
    """The regions of the largest connected piece of tumour in the `deciding` ones."""
    tumour = _union({n: r for n, r in deciding.items() if n.casefold() not in _SURROUNDINGS})
    if not tumour.any():
        tumour = _union(regions)
    pieces = _pieces(tumour)
    sizes = np.bincount(pieces[tumour])
    steps = next(iter(regions.values())).grid.affine[:3, :3]

    def position(piece: int) -> list[float]:
        return list((steps @ np.argwhere(pieces == piece).mean(axis=0)).round(3))

    # A tie goes by position in the patient, so that the order of storage cannot decide it.
    lesion = pieces == min(np.flatnonzero(sizes == sizes.max()).tolist(), key=position)
    return _belonging_to(lesion, tumour & ~lesion, regions)


def _belonging_to(lesion: Bools, others: Bools, regions: Mapping[str, Image]) -> dict[str, Image]:
    """What of the regions is connected to the lesion, other than through other lesions."""
    pieces = _pieces((_union(regions) | lesion) & ~others)
    kept = np.isin(pieces, np.unique(pieces[lesion]))
    box = bounding_box(kept & _union(regions))
    if box is None:
        raise RadstudyError("the mask is empty for this lesion in every one of mask.regions")
    box = tuple(slice(part.start - 1, part.stop + 1) for part in box)  # regions have an empty rim
    return {name: Image(r.voxels & kept, r.grid).crop(box) for name, r in regions.items()}


def _union(regions: Mapping[str, Image]) -> Bools:
    return np.asarray(np.logical_or.reduce([region.voxels for region in regions.values()]))


def _pieces(voxels: Bools) -> Array:
    """Numbers the pieces whose voxels touch by a face, an edge or a corner."""
    from scipy.ndimage import label

    return np.asarray(label(voxels, np.ones((3, 3, 3)))[0])
