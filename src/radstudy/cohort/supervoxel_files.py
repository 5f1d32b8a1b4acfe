"""Keeps a table's supervoxels in a file beside it, so that habitats need no images."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from radstudy.cohort.supervoxels import Supervoxels
from radstudy.cohort.table import FeatureTable
from radstudy.runtime.errors import RadstudyError, listing
from radstudy.runtime.storable import Storable, load_plain, save_plain


@dataclass(frozen=True, eq=False)
class _Stored(Storable, kind="supervoxel-table"):
    ids: tuple[str, ...]
    supervoxels: Supervoxels

    def is_sound(self) -> bool:
        cases = self.supervoxels
        shape = (len(self.ids), cases.shares.shape[1])
        return (cases.shares.shape, cases.means.shape, cases.borders.shape) == (
            shape,
            (*shape, len(cases.channels)),
            (*shape, shape[1]),
        )


def supervoxel_file(table: Path) -> Path:
    """`features.csv` has its supervoxels in `features.supervoxels.zip`."""
    return table.with_name(f"{table.stem}.supervoxels.zip")


def save_supervoxels(table: FeatureTable, beside: Path) -> None:
    """Nothing is written for a table that has none."""
    if table.supervoxels is not None:
        save_plain(_Stored(table.ids, table.supervoxels), supervoxel_file(beside))


def supervoxels_beside(sheets: Sequence[Path]) -> FeatureTable | None:
    """A table of no columns, with the supervoxels that lie beside one of the sheets, if any do."""
    paths = [path for path in dict.fromkeys(map(supervoxel_file, sheets)) if path.is_file()]
    if not paths:
        return None
    if len(paths) > 1:
        raise RadstudyError(
            f"habitats could come from any of {listing(path.name for path in paths)}. Keep one."
        )
    damaged = RadstudyError(f"{paths[0].name} is damaged. Extract the features again.")
    try:
        stored = load_plain(paths[0])
    except (BadZipFile, AttributeError, LookupError, TypeError, ValueError) as error:
        raise damaged from error
    if not isinstance(stored, _Stored):
        raise damaged
    no_values = np.empty((len(stored.ids), 0))
    return FeatureTable(stored.ids, (), no_values, supervoxels=stored.supervoxels)
