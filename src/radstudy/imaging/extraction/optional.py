"""What some cases of a study may lack, and which regions and features they then go without."""

from collections.abc import Collection, Mapping, Sequence

from radstudy.imaging.extraction.channels import split_channel
from radstudy.imaging.images.masks import ONLY_FILE
from radstudy.imaging.images.region_specs import Habitat, RegionSpec, operands, parts_of
from radstudy.imaging.images.structures import Mask, name_matches
from radstudy.runtime.settings import Settings


class MayLack(Settings):
    """The parts of a case that a study has declared optional."""

    sequences: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # named masks
    regions: tuple[str, ...] = ()  # a mask may lack their labels or structures

    def with_those_of(self, other: "MayLack") -> "MayLack":
        return MayLack(
            **{key: tuple(dict.fromkeys(own + getattr(other, key))) for key, own in self}
        )

    def absent_parts(self, masks: Mapping[str, Mask], specs: Mapping[str, RegionSpec]) -> set[str]:
        """The optional files that a case lacks, and the optional structures that its mask does."""
        absent = set(self.files) - masks.keys()
        if (mask := masks.get(ONLY_FILE)) is not None and mask.is_named:
            for region in specs.keys() & self.regions:
                added = operands(specs[region])[0]
                names = [p for p in added if isinstance(p, str) and (p == region or p not in specs)]
                held = [s.name or "" for s in mask.structures]
                is_numbered = not mask.numbered_freely and any(
                    structure.label in added for structure in mask.structures
                )
                if not (is_numbered or any(name_matches(h, n) for h in held for n in names)):
                    absent.update([region, *names] if names else [])
        return absent


def regions_needing(
    specs: Mapping[str, RegionSpec], parts: Collection[str], sequences: Collection[str] = ()
) -> tuple[str, ...]:
    """The regions that are built, at any remove, from these files, regions or sequences.

    Without them such a region is missing whole: what is left of it would be another region.
    """
    lost = {name for name in specs if name in parts}
    for _ in specs:
        for name, spec in specs.items():
            channels: Sequence[str] = spec.channels if isinstance(spec, Habitat) else ()
            if any(
                part in lost or part.partition(":")[0] in parts
                for part in parts_of([spec])
                if isinstance(part, str)
            ) or any(split_channel(channel, sequences)[0] in sequences for channel in channels):
                lost.add(name)
    return tuple(name for name in specs if name in lost)
