"""The key `mask.automatic` of the study file."""

from collections.abc import Collection
from typing import Final, Literal

from radstudy.imaging.images.sequence_kinds import sequence_kind
from radstudy.runtime.errors import RadstudyError, listing, suggestion
from radstudy.runtime.settings import Settings

DEFAULT_VIEWS: Final = 3
DRAFT_REGIONS: Final = {"core": (1, 4), "enhancing": (4,), "oedema": (2,)}


class NetworkSettings(Settings):
    """How missing masks are drafted, where `automatic = true` does not say enough."""

    t1ce: str | None = None
    """The name in [images] of the contrast-enhanced T1 scan, if its name does not tell."""
    flair: str | None = None
    """Likewise, of the FLAIR scan."""
    t1: str | None = None
    """Likewise, of a T1 scan without contrast, which is used if there is one."""
    t2: str | None = None
    """Likewise, of a T2 scan, which is used if there is one."""
    views: Literal[1, 3] = DEFAULT_VIEWS
    """Three views are averaged and checked against each other. One, the axial, is quicker."""

    def named_among(self, sequences: Collection[str]) -> dict[str, str]:
        """For each scan of the network's that the study is known to have, its name there."""
        stated = self.model_dump(exclude={"views"}, exclude_none=True)
        found = {}
        for kind in ("t1ce", "flair", "t1", "t2"):
            fitting = [
                n for n in sequences if sequence_kind(n) == kind and n not in stated.values()
            ]
            if kind in stated or len(fitting) == 1:
                found[kind] = stated.get(kind) or fitting[0]
        return found

    def required_among(self, sequences: Collection[str]) -> dict[str, str]:
        """As `named_among`, for a study that is to be drafted."""
        found = self.named_among(sequences)
        for kind, name in found.items():
            if name not in sequences:
                raise RadstudyError(
                    f"mask.automatic.{kind} names '{name}', which is not in [images]. "
                    + suggestion(name, sequences)
                )
        if absent := [kind for kind in ("t1ce", "flair") if kind not in found]:
            example = ", ".join(f'{kind} = "NAME"' for kind in absent)
            raise RadstudyError(
                f"automatic masks need {' and '.join(absent)}, and [images] has "
                f"{listing(sequences)}. Add the scan or, under [mask], say which it is: "
                f"automatic = {{ {example} }}."
            )
        return found
