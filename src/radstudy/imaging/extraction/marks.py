"""The marks by which a case's scans are recognised in another case, or by a locked model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from radstudy.imaging.images.fingerprint import fingerprint
from radstudy.imaging.images.grid import Image
from radstudy.imaging.images.relief import NO_RELIEFS, alike, first_views, reliefs
from radstudy.runtime.arrays import Array, Ints
from radstudy.runtime.storable import Storable


@dataclass(frozen=True, eq=False)
class ScanMarks(Storable, kind="scan-marks"):
    fingerprints: dict[str, str]  # of each sequence's voxels; a blank image has none
    reliefs: Array  # of all its sequences

    @classmethod
    def of(cls, scans: Mapping[str, Image], lesions: Image) -> "ScanMarks":
        return cls(
            {name: found for name, scan in scans.items() if (found := fingerprint(scan))},
            np.concatenate([NO_RELIEFS, *(reliefs(scan, lesions) for scan in scans.values())]),
        )


def all_reliefs(cases: Sequence[ScanMarks]) -> tuple[Array, Ints]:
    """The reliefs of several cases, and whose each is."""
    owners = np.repeat(np.arange(len(cases)), [len(case.reliefs) for case in cases])
    return np.concatenate([NO_RELIEFS, *(case.reliefs for case in cases)]), owners


def shared_marks(cases: Mapping[str, ScanMarks]) -> dict[str, list[str]]:
    """For each case, texts of which cases with the same scan have one in common."""
    marks = {case: list(found.fingerprints.values()) for case, found in cases.items()}
    ids, (found, owners) = list(cases), all_reliefs(list(cases.values()))
    # The cases that have one relief are all marked with its row, which their own matches too.
    for kept, row in alike(first_views(found), found):
        marks[ids[owners[row]]].append(f"relief {kept}")
    return marks
