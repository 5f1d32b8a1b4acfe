"""Hashes by which a locked model recognises its training cases, without holding who they are."""

from hashlib import blake2b

import numpy as np

from radstudy.cohort.table import FeatureTable
from radstudy.imaging.extraction.cohort import Extraction
from radstudy.runtime.arrays import Floats

_MOST_SAMPLES, _SAMPLE_WIDTH = 8, 8
_FEWEST_DIGITS = 12  # with fewer, two patients could be alike by chance


def fingerprints(table: FeatureTable, extraction: Extraction | None) -> list[set[int]]:
    """For each case, a hash of each of its scans and of several samples of its features.

    Any one in common marks the same case, so a few edited cells do not hide it. A hash that the
    locked model stores can be recomputed only by someone who already has the data.
    """
    features = table.without_clinical()
    count = len(features.columns)
    samples = min(max(count // _SAMPLE_WIDTH, 1), _MOST_SAMPLES)
    spread = np.linspace(0, count - 1, min(count, samples * _SAMPLE_WIDTH)).astype(np.intp)
    found = []
    for case, values in zip(table.ids, features.values[:, spread], strict=True):
        texts = [_as_text(values[start::samples]) for start in range(samples)]
        if extraction is not None:
            texts += extraction.cases[case].fingerprints.values()
        found.append({_hashed(text) for text in texts if text})
    return found


def _as_text(values: Floats) -> str:
    """To six digits, which survive a spreadsheet. It is empty if they tell too little."""
    texts = [f"{value + 0.0:.5e}" for value in values.tolist()]
    digits = {text.partition("e")[0].replace(".", "").strip("-0") for text in texts} - {"nan"}
    telling = sum(len(one) for one in digits if len(one) > 1)
    return ",".join(texts) if telling >= _FEWEST_DIGITS else ""


def _hashed(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())
