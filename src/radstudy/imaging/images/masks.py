"""Regions as unions and differences of the structures of one or more masks."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from radstudy.imaging.images.grid import Grid, Image, mapped
from radstudy.imaging.images.names import structure_kind
from radstudy.imaging.images.region_specs import Part, RegionSpec, operands, parts_of
from radstudy.imaging.images.resample import coincide, resample_mask
from radstudy.imaging.images.stored import require_within_limits
from radstudy.imaging.images.structures import Mask, Structure
from radstudy.runtime.arrays import Bools
from radstudy.runtime.errors import RadstudyError, listing

DEFAULT_REGION = "tumour"
ONLY_FILE = "mask"  # the name of a study's mask file, when it has one for each case
NAME_THE_STRUCTURES = (
    'Add each region\'s structure names, as in core = [1, 4, "GTV*"]: numbers then serve label '
    "maps, and names the other masks."
)


@dataclass(frozen=True, eq=False)
class _Formula:
    """A union of structures and other formulas, less another."""

    added: Sequence["Structure | _Formula"]
    removed: Sequence["Structure | _Formula"] = ()

    def structures(self) -> Iterable[Structure]:
        for term in (*self.added, *self.removed):
            yield from term.structures() if isinstance(term, _Formula) else [term]

    def voxels(self, drawn: Mapping[Structure, Bools], shape: tuple[int, ...]) -> Bools:
        inside = np.zeros(shape, dtype=bool)
        for terms, value in ((self.added, True), (self.removed, False)):
            for term in terms:
                part = term.voxels(drawn, shape) if isinstance(term, _Formula) else drawn.get(term)
                if part is not None:
                    inside = inside | part if value else inside & ~part
        return inside


def build_regions(
    masks: Mapping[str, Mask],
    specs: Mapping[str, RegionSpec],
    extra: Sequence[Sequence[Structure]] = (),
) -> tuple[dict[str, Image], list[Bools]]:
    """A yes/no image of each region on one small grid, and there too each union in `extra`.

    `specs` are unions and differences; `Stages` sets apart the regions that need the scans.
    Without `specs`, the one region is the first of `extra`, or else the mask's only structure.
    """
    if not any(mask.structures for mask in masks.values()):
        raise RadstudyError("the mask is empty")
    first = next(iter(masks.values()))
    formulas = {name: _formula(name, specs, masks, ()) for name in specs}
    formulas = formulas or {DEFAULT_REGION: _Formula((extra and extra[0]) or first.only())}
    unions = [_Formula(structures) for structures in extra]
    used = dict.fromkeys(
        s for formula in (*formulas.values(), *unions) for s in formula.structures()
    )
    images = {structure: image for structure in used if (image := structure.draw()) is not None}
    empty = RadstudyError(
        f"the mask is empty for {listing(map(repr, parts_of(specs.values())))}. {first.holdings()}"
        if specs
        else "the mask is empty"
    )
    if not images:
        raise empty
    grid = covering([image.grid for image in images.values()])
    drawn = {structure: resample_mask(image, grid) for structure, image in images.items()}
    regions = {name: Image(f.voxels(drawn, grid.shape), grid) for name, f in formulas.items()}
    if not any(region.voxels.any() for region in regions.values()):
        raise empty
    return regions, [union.voxels(drawn, grid.shape) for union in unions]


def meanings_of_numbers(
    masks: Mapping[str, Mask], specs: Mapping[str, RegionSpec]
) -> dict[str, str]:
    """What each number that a region goes by stands for: a label, or some kind of structure."""
    meanings = {}
    for name, spec in specs.items():
        for parts in operands(spec):
            own = [part for part in parts if not _is_region(part, specs, (*masks, name))]
            for file, wanted in _by_file(own, masks).items():
                for structure in masks[file].choose([part for part in wanted if part != ""])[1]:
                    kind = _kind_of(structure) if masks[file].numbered_freely else "label"
                    meanings[f"{structure.label} of {file}"] = kind
    kinds = {
        _kind_of(s) for mask in masks.values() if mask.numbered_freely for s in mask.structures
    }
    if "other" in meanings.values() and "tumour" in kinds - set(meanings.values()):
        raise RadstudyError(
            "mask.regions takes another structure than the tumour by its number, as if the mask "
            f"were a label map. {NAME_THE_STRUCTURES}"
        )
    return meanings


def _kind_of(structure: Structure) -> str:
    kind = structure_kind(structure.name or "") or "other"
    return {"gtv": "tumour", "core": "tumour", "brain": "other"}.get(kind, kind)


def _formula(
    name: str, specs: Mapping[str, RegionSpec], masks: Mapping[str, Mask], within: Collection[str]
) -> _Formula:
    def terms(parts: Sequence[Part]) -> list[Structure | _Formula]:
        regions = [str(part) for part in parts if _is_region(part, specs, (*masks, *within, name))]
        found: list[Structure | _Formula] = [
            _formula(region, specs, masks, (*within, name)) for region in regions
        ]
        for file, wanted in _by_file([p for p in parts if p not in regions], masks).items():
            found += _structures(file, masks, wanted)
        return found

    added, removed = operands(specs[name])
    return _Formula(terms(added), terms(removed))


def _is_region(part: Part, specs: Mapping[str, RegionSpec], taken: Collection[str]) -> bool:
    return isinstance(part, str) and part in specs and part not in taken


def _by_file(parts: Sequence[Part], masks: Mapping[str, Mask]) -> dict[str, list[Part]]:
    """The labels and names that are wanted of each file. "" stands for its only structure."""
    if list(masks) == [ONLY_FILE]:
        return {ONLY_FILE: list(parts)}
    wanted: dict[str, list[Part]] = {}
    for part in parts:
        file, _, inner = str(part).partition(":")
        if file not in masks:
            raise RadstudyError(
                f"mask.regions mentions {part!r}, but with several mask files a part is a file's "
                f"name ({listing(masks)}), another region, or 'file:label'"
            )
        wanted.setdefault(file, []).append(as_part(inner))
    return wanted


def _structures(file: str, masks: Mapping[str, Mask], wanted: Sequence[Part]) -> list[Structure]:
    try:
        named, numbered = masks[file].choose([part for part in wanted if part != ""])
        return [*named, *numbered, *(masks[file].only() if "" in wanted else ())]
    except RadstudyError as error:
        if list(masks) == [ONLY_FILE]:
            raise
        raise RadstudyError(f"{file}: {error}") from error


def as_part(text: str) -> Part:
    """A label if the text is a whole number, and otherwise a name."""
    whole = text.strip().removesuffix(".0")
    return int(whole) if whole.isdecimal() else text.strip()


def covering(grids: Sequence[Grid]) -> Grid:
    """The finest of the grids, grown to hold them all with an empty rim."""
    finest = min(grids, key=lambda grid: round(grid.voxel_volume, 4))
    corners = np.concatenate([grid.corners_in(finest) for grid in grids]).round(1)
    coarsest = max(0 if coincide(grid, finest) else grid.spacing.max() for grid in grids)
    rim = 1 + np.ceil(coarsest / finest.spacing)
    starts, stops = np.floor(corners.min(axis=0)) - rim, np.ceil(corners.max(axis=0)) + rim + 1
    grid = finest.crop(tuple(slice(int(a), int(b)) for a, b in zip(starts, stops, strict=True)))
    require_within_limits(grid.shape, 1)
    return grid


def require_inside(region: Image, grid: Grid, sequence: str) -> None:
    """Refuse a region with any voxel outside the image."""
    last = np.array(grid.shape) - 0.5
    corners = region.grid.corners_in(grid)
    if ((corners >= -0.5) & (corners <= last)).all():
        return
    points = mapped(region.grid.index_map_to(grid), np.argwhere(region.voxels))
    beyond = np.linalg.norm((points - np.clip(points, -0.5, last)) * grid.spacing, axis=1)
    if (outside := beyond > 0.01).any():
        raise RadstudyError(
            f"{max(outside.mean(), 0.01):.0%} of the mask lies outside {sequence}, by up to "
            f"{beyond.max():.1f} mm. Is it drawn on another scan, or has it lost its header?"
        )
