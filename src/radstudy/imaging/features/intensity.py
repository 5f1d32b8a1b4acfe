"""Statistics of the intensities, and the same statistics of their grey levels."""

import numpy as np

from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.information import entropy
from radstudy.runtime.arrays import Floats, Ints


class Distribution:
    """Values in rising order, each with how often it occurs."""

    def __init__(self, values: Floats, counts: Floats) -> None:
        self.values, self.counts = values, counts
        self.cumulative = counts.cumsum()
        self.size = float(self.cumulative[-1])
        self.mean = float(counts @ values / self.size if len(values) > 1 else values[0])
        self.deviations = values - self.mean
        self.squares = self.deviations**2
        self.variance = self.average(self.squares)
        # Percentiles interpolate linearly between the two nearest ranks.
        ranks = np.array([0.1, 0.25, 0.5, 0.75, 0.9]) * (self.size - 1)
        below = values[self.cumulative.searchsorted(np.floor(ranks), side="right")]
        above = values[self.cumulative.searchsorted(np.ceil(ranks), side="right")]
        percentiles: list[float] = (below + (above - below) * (ranks % 1)).tolist()
        self.p10, self.p25, self.median, self.p75, self.p90 = percentiles

    @classmethod
    def of(cls, values: Floats) -> "Distribution":
        distinct, counts = np.unique(values, return_counts=True)
        return cls(distinct, counts * 1.0)

    def average(self, quantity: Floats) -> float:
        return float(self.counts @ quantity) / self.size


class Histogram(Distribution):
    """The distribution of grey levels, which also knows its empty bins."""

    def __init__(self, levels: Ints, level_count: int) -> None:
        self.bins = np.bincount(levels, minlength=level_count + 1)[1:] * 1.0
        filled = np.flatnonzero(self.bins)
        super().__init__(filled + 1.0, self.bins[filled])
        self.gradient = np.gradient(self.bins) if level_count > 1 else np.zeros(1)


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else np.nan


INTENSITY = Family[Distribution]("stat", "Intensity statistics")
HISTOGRAM = Family[Histogram]("ih", "Intensity histogram")


@INTENSITY.define("mean", "Q4LE", "Mean", "intensity")
@HISTOGRAM.define("mean", "X6K6", "Mean")
def mean(sample: Distribution) -> float:
    return sample.mean


@INTENSITY.define("var", "ECT3", "Variance", "intensity²")
@HISTOGRAM.define("var", "CH89", "Variance")
def variance(sample: Distribution) -> float:
    """With N in the denominator."""
    return sample.variance


@INTENSITY.define("skew", "KE2A", "Skewness")
@HISTOGRAM.define("skew", "88K1", "Skewness")
def skewness(sample: Distribution) -> float:
    """0 for a constant region."""
    third = sample.average(sample.squares * sample.deviations)
    return third / sample.variance**1.5 if sample.variance else 0.0


@INTENSITY.define("kurt", "IPH6", "(Excess) kurtosis")
@HISTOGRAM.define("kurt", "C3I7", "(Excess) kurtosis")
def excess_kurtosis(sample: Distribution) -> float:
    """0 for a constant region."""
    return sample.average(sample.squares**2) / sample.variance**2 - 3 if sample.variance else 0.0


@INTENSITY.define("median", "Y12H", "Median", "intensity")
@HISTOGRAM.define("median", "WIFQ", "Median")
def median(sample: Distribution) -> float:
    return sample.median


@INTENSITY.define("min", "1GSF", "Minimum", "intensity")
@HISTOGRAM.define("min", "1PR8", "Minimum")
def minimum(sample: Distribution) -> float:
    return float(sample.values[0])


@INTENSITY.define("p10", "QG58", "10th percentile", "intensity")
@HISTOGRAM.define("p10", "", "10th percentile")
def percentile_10(sample: Distribution) -> float:
    return sample.p10


@INTENSITY.define("p90", "8DWT", "90th percentile", "intensity")
@HISTOGRAM.define("p90", "", "90th percentile")
def percentile_90(sample: Distribution) -> float:
    return sample.p90


@INTENSITY.define("max", "84IY", "Maximum", "intensity")
@HISTOGRAM.define("max", "3NCY", "Maximum")
def maximum(sample: Distribution) -> float:
    return float(sample.values[-1])


@HISTOGRAM.define("mode", "AMMC", "Mode")
def mode(sample: Distribution) -> float:
    """Of several modes, the one nearest the mean; then the lower."""
    modes = sample.values[sample.counts == sample.counts.max()]
    return float(modes[np.abs(modes - sample.mean).argmin()])


@INTENSITY.define("iqr", "SALO", "Interquartile range", "intensity")
@HISTOGRAM.define("iqr", "WR0O", "Interquartile range")
def interquartile_range(sample: Distribution) -> float:
    return sample.p75 - sample.p25


@INTENSITY.define("range", "2OJQ", "Range", "intensity")
@HISTOGRAM.define("range", "5Z3W", "Range")
def value_range(sample: Distribution) -> float:
    return maximum(sample) - minimum(sample)


@INTENSITY.define("mad", "4FUA", "Mean absolute deviation", "intensity")
@HISTOGRAM.define("mad", "D2ZX", "Mean absolute deviation")
def mean_absolute_deviation(sample: Distribution) -> float:
    return sample.average(np.abs(sample.deviations))


@INTENSITY.define("rmad", "1128", "Robust mean absolute deviation", "intensity")
@HISTOGRAM.define("rmad", "WRZB", "Robust mean absolute deviation")
def robust_mean_absolute_deviation(sample: Distribution) -> float:
    """Of the values from the 10th to the 90th percentile."""
    inner = slice(
        sample.values.searchsorted(sample.p10), sample.values.searchsorted(sample.p90, "right")
    )
    values, counts = sample.values[inner], sample.counts[inner]
    return float(counts @ np.abs(values - counts @ values / counts.sum()) / counts.sum())


@INTENSITY.define("medad", "N72L", "Median absolute deviation", "intensity")
@HISTOGRAM.define("medad", "4RNL", "Median absolute deviation")
def median_absolute_deviation(sample: Distribution) -> float:
    """The mean distance from the median."""
    return sample.average(np.abs(sample.values - sample.median))


@INTENSITY.define("cov", "7TET", "Coefficient of variation")
@HISTOGRAM.define("cov", "CWYJ", "Coefficient of variation")
def coefficient_of_variation(sample: Distribution) -> float:
    return _ratio(sample.variance**0.5, sample.mean)


@INTENSITY.define("qcod", "9S40", "Quartile coefficient of dispersion")
@HISTOGRAM.define("qcod", "SLWD", "Quartile coefficient of dispersion")
def quartile_coefficient_of_dispersion(sample: Distribution) -> float:
    return _ratio(sample.p75 - sample.p25, sample.p75 + sample.p25)


@INTENSITY.define("energy", "N8CA", "Energy", "intensity²")
def energy(sample: Distribution) -> float:
    return sample.size * (sample.variance + sample.mean**2)


@INTENSITY.define("rms", "5ZWQ", "Root mean square", "intensity")
def root_mean_square(sample: Distribution) -> float:
    return float(np.sqrt(energy(sample) / sample.size))


@HISTOGRAM.define("entropy", "TLU2", "Entropy", "bit")
def histogram_entropy(sample: Distribution) -> float:
    return float(entropy(sample.counts / sample.size))


@HISTOGRAM.define("uniformity", "BJ5W", "Uniformity")
def uniformity(sample: Distribution) -> float:
    return sample.average(sample.counts) / sample.size


@HISTOGRAM.define("max_grad", "12CE", "Maximum histogram gradient")
def maximum_gradient(histogram: Histogram) -> float:
    return float(histogram.gradient.max())


@HISTOGRAM.define("max_grad_g", "8E6O", "Maximum histogram gradient intensity")
def maximum_gradient_level(histogram: Histogram) -> float:
    return float(histogram.gradient.argmax() + 1)


@HISTOGRAM.define("min_grad", "VQB3", "Minimum histogram gradient")
def minimum_gradient(histogram: Histogram) -> float:
    return float(histogram.gradient.min())


@HISTOGRAM.define("min_grad_g", "RHQZ", "Minimum histogram gradient intensity")
def minimum_gradient_level(histogram: Histogram) -> float:
    return float(histogram.gradient.argmin() + 1)
