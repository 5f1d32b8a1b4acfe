"""The `[preprocess]` section of the study file."""

import re
from typing import Literal, TypeAlias

from radstudy.imaging.preprocess.resampling import ResamplingSettings

Normalisation: TypeAlias = Literal["zscore", "none"]

# Maps in physical units, whose values are comparable between patients as they are.
_QUANTITATIVE = re.compile(
    r"adc|(?<![a-z])((fa|md|r?cb[vf]|mtt|ktrans|suv|ct)(map)?|t[12].?map)(?![a-z])", re.I
)


class PreprocessSettings(ResamplingSettings):
    """What happens to each scan before it is measured."""

    normalize: Normalisation | dict[str, Normalisation] = {}
    """One method, or one for each sequence. By default, "zscore" for all but quantitative maps."""

    def normalisation_of(self, sequence: str) -> Normalisation:
        if isinstance(self.normalize, str):
            return self.normalize
        return self.normalize.get(sequence, "none" if _QUANTITATIVE.search(sequence) else "zscore")

    def support_files(self) -> dict[str, str]:
        """By key, the path pattern of each further image that preprocessing reads."""
        return {}
