"""Marks by which a locked model recognises its training cases, without holding who they are."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from radstudy.cohort.near_copies import as_text, own_shapes
from radstudy.cohort.table import FeatureTable
from radstudy.imaging.extraction.cohort import Extraction
from radstudy.imaging.extraction.marks import all_reliefs
from radstudy.imaging.images.relief import alike, first_views
from radstudy.runtime.arrays import Array

_MOST_SAMPLES, _SAMPLE_WIDTH = 8, 8
_MOSTLY_DIFFERENT = 0.95  # of the shapes; where more repeat, a new patient may well have one


def fingerprints(table: FeatureTable, extraction: Extraction | None) -> list[set[int]]:
    """For each case, a hash of each of its scans, of its shape, and of samples of its features.

    Any one in common marks the same case, so a few edited cells do not hide it. A hash that the
    locked model stores can be recomputed only by someone who already has the data.
    """
    features = table.without_clinical()
    count = len(features.columns)
    samples = min(max(count // _SAMPLE_WIDTH, 1), _MOST_SAMPLES)
    spread = np.linspace(0, count - 1, min(count, samples * _SAMPLE_WIDTH)).astype(np.intp)
    shapes, found = own_shapes(table), []
    if len(set(shapes.values())) < _MOSTLY_DIFFERENT * len(shapes):
        shapes = {}
    for case, values in zip(table.ids, features.values[:, spread], strict=True):
        texts = [as_text(values[start::samples]) for start in range(samples)]
        texts.append(shapes.get(case, ""))
        if extraction is not None:
            texts += extraction.cases[case].marks.fingerprints.values()
        found.append({_hashed(text) for text in texts if text})
    return found


def kept_reliefs(ids: Sequence[str], extraction: Extraction | None) -> Array:
    """What a model stores to know these cases' scans at any intensity scale, in no case's order."""
    marks = [] if extraction is None else [extraction.cases[case].marks for case in ids]
    return np.unique(first_views(all_reliefs(marks)[0]), axis=0)


def recognised(
    hashes: Array, reliefs: Array, table: FeatureTable, extraction: Extraction | None
) -> list[bool]:
    """For each case, whether it is among those that a model has these marks of."""
    known = set(hashes.tolist())
    seen = [bool(own & known) for own in fingerprints(table, extraction)]
    if extraction is not None:
        found, owners = all_reliefs([extraction.cases[case].marks for case in table.ids])
        for _, row in alike(reliefs, found):
            seen[owners[row]] = True
    return seen


def _hashed(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())
