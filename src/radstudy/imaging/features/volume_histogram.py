"""Intensity-volume histogram features: the share of the region at or above each intensity."""

import numpy as np

from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.intensity import Distribution
from radstudy.runtime.arrays import Floats

_BINS = 1000  # IBSI's advice for intensities in arbitrary units
_MOST_WHOLE_STEPS = 2**17


class VolumeHistogram:
    """Whole-number intensities count as they are. Others fall into 1,000 numbered bins."""

    def __init__(self, sample: Distribution) -> None:
        low, span = sample.values[0], sample.values[-1] - sample.values[0]
        if span == 0 or (span < _MOST_WHOLE_STEPS and (sample.values % 1 == 0).all()):
            steps = (sample.values - low).astype(np.intp)
        else:
            steps = ((sample.values - low) / span * _BINS + 1e-9).astype(np.intp)
            steps, low = np.minimum(steps, _BINS - 1), 1.0
        counts = np.bincount(steps, sample.counts)
        self.intensities: Floats = low + np.arange(len(counts))
        self.volume: Floats = counts[::-1].cumsum()[::-1] / sample.size

    def volume_at(self, percent: int) -> float:
        """The share of the volume at or above a percentage of the intensity range."""
        return float(self.volume[-(-percent * (len(self.volume) - 1) // 100)])

    def intensity_at(self, percent: int) -> float:
        """The lowest intensity that at most this percentage of the volume reaches."""
        step = int(np.count_nonzero(self.volume > percent / 100))
        return float(self.intensities[min(step, len(self.volume) - 1)])


VOLUME_HISTOGRAM = Family[VolumeHistogram]("ivh", "Intensity-volume histogram")


@VOLUME_HISTOGRAM.define("v10", "BC2M", "Volume fraction at 10% intensity")
def volume_at_10(histogram: VolumeHistogram) -> float:
    return histogram.volume_at(10)


@VOLUME_HISTOGRAM.define("v90", "BC2M", "Volume fraction at 90% intensity")
def volume_at_90(histogram: VolumeHistogram) -> float:
    return histogram.volume_at(90)


@VOLUME_HISTOGRAM.define("i10", "GBPN", "Intensity at 10% volume")
def intensity_at_10(histogram: VolumeHistogram) -> float:
    return histogram.intensity_at(10)


@VOLUME_HISTOGRAM.define("i90", "GBPN", "Intensity at 90% volume")
def intensity_at_90(histogram: VolumeHistogram) -> float:
    return histogram.intensity_at(90)


@VOLUME_HISTOGRAM.define(
    "diff_v10_v90", "DDTU", "Volume fraction difference between 10% and 90% intensity"
)
def volume_difference(histogram: VolumeHistogram) -> float:
    return histogram.volume_at(10) - histogram.volume_at(90)


@VOLUME_HISTOGRAM.define("diff_i10_i90", "CNV2", "Intensity difference between 10% and 90% volume")
def intensity_difference(histogram: VolumeHistogram) -> float:
    return histogram.intensity_at(10) - histogram.intensity_at(90)


@VOLUME_HISTOGRAM.define("auc", "9CMM", "Area under the IVH curve")
def area_under_curve(histogram: VolumeHistogram) -> float:
    """By the trapezoid rule; 0 for a constant region."""
    return float(np.trapezoid(histogram.volume)) / max(len(histogram.volume) - 1, 1)
