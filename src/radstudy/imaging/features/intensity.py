"""Statistics of the intensities, and the same statistics of their grey levels."""

import numpy as np

from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.information import entropy, ratio
from radstudy.runtime.arrays import Floats, kernel


class Distribution:
    """Values in rising order, each with how often it occurs."""

    def __init__(self, values: Floats, counts: Floats) -> None:
        self.values, self.counts = values, counts
        self.size, self.mean, self.variance, self.third, self.fourth = _moments(values, counts)
        percentiles: list[float] = _percentiles(values, counts, self.size).tolist()
        self.p10, self.p25, self.median, self.p75, self.p90 = percentiles


class Intensities(Distribution):
    """The distribution of a region's intensities."""

    def __init__(self, values: Floats, voxel_volume: float, shift: float) -> None:
        super().__init__(*_distinct(np.sort(values)))
        self.voxel_volume, self.shift = voxel_volume, shift


class Histogram(Distribution):
    """The distribution of grey levels, which also knows its empty bins."""

    def __init__(self, bins: Floats) -> None:
        filled = bins.nonzero()[0]
        super().__init__(filled + 1.0, bins[filled])
        self.gradient = np.zeros(len(bins))
        if len(bins) > 1:
            self.gradient[1:-1] = (bins[2:] - bins[:-2]) / 2
            self.gradient[0], self.gradient[-1] = bins[1] - bins[0], bins[-1] - bins[-2]


@kernel
def _distinct(rising: Floats) -> tuple[Floats, Floats]:
    values, counts = np.empty(len(rising)), np.empty(len(rising))
    last, count, previous = -1, 0, np.nan
    for value in rising:
        new = value != previous
        last, count, previous = last + new, count * (not new) + 1, value
        values[last], counts[last] = value, count
    return values[: last + 1], counts[: last + 1]


@kernel
def _moments(values: Floats, counts: Floats) -> tuple[float, float, float, float, float]:
    """The size, the mean, and the second to fourth central moments."""
    size, total = 0.0, 0.0
    for place in range(len(values)):
        size += counts[place]
        total += counts[place] * values[place]
    centre = total / size if len(values) > 1 else values[0]
    second, third, fourth = 0.0, 0.0, 0.0
    for place in range(len(values)):
        deviation = values[place] - centre
        squares = counts[place] * deviation * deviation
        second, third = second + squares, third + squares * deviation
        fourth += squares * deviation * deviation
    return size, centre, second / size, third / size, fourth / size


@kernel
def _percentiles(values: Floats, counts: Floats, size: float) -> Floats:
    """The 10th, 25th, 50th, 75th and 90th, interpolated between the two nearest ranks."""
    found = np.empty(5)
    place, passed = 0, counts[0]
    for number, percent in enumerate((10, 25, 50, 75, 90)):
        rank = percent * (size - 1) / 100
        while passed <= rank:
            place += 1
            passed += counts[place]
        found[number] = values[place]
        if rank > passed - 1:
            found[number] += (values[place + 1] - values[place]) * (rank - (passed - 1))
    return found


@kernel
def _mean_distance(values: Floats, counts: Floats, centre: float) -> float:
    size, total = 0.0, 0.0
    for place in range(len(values)):
        size += counts[place]
        total += counts[place] * abs(values[place] - centre)
    return total / size


INTENSITY = Family[Intensities]("statistics", "stat", "Intensity statistics", "firstorder")
HISTOGRAM = Family[Histogram]("histogram", "ih", "Intensity histogram", "firstorder")


@INTENSITY.define("mean", "Q4LE", "Mean", "intensity", pyradiomics="Mean")
@HISTOGRAM.define("mean", "X6K6", "Mean")
def mean(sample: Distribution) -> float:
    return sample.mean


@INTENSITY.define("var", "ECT3", "Variance", "intensity²", pyradiomics="Variance")
@HISTOGRAM.define("var", "CH89", "Variance")
def variance(sample: Distribution) -> float:
    """With N in the denominator."""
    return sample.variance


@INTENSITY.define("skew", "KE2A", "Skewness", pyradiomics="Skewness")
@HISTOGRAM.define("skew", "88K1", "Skewness")
def skewness(sample: Distribution) -> float:
    """0 for a constant region."""
    return float(sample.third / sample.variance**1.5) if sample.variance else 0.0


@INTENSITY.define("kurt", "IPH6", "(Excess) kurtosis")
@HISTOGRAM.define("kurt", "C3I7", "(Excess) kurtosis")
def excess_kurtosis(sample: Distribution) -> float:
    """0 for a constant region."""
    return sample.fourth / sample.variance**2 - 3 if sample.variance else 0.0


@INTENSITY.define("median", "Y12H", "Median", "intensity", pyradiomics="Median")
@HISTOGRAM.define("median", "WIFQ", "Median")
def median(sample: Distribution) -> float:
    return sample.median


@INTENSITY.define("min", "1GSF", "Minimum", "intensity", pyradiomics="Minimum")
@HISTOGRAM.define("min", "1PR8", "Minimum")
def minimum(sample: Distribution) -> float:
    return float(sample.values[0])


@INTENSITY.define("p10", "QG58", "10th percentile", "intensity", pyradiomics="10Percentile")
@HISTOGRAM.define("p10", "", "10th percentile")
def percentile_10(sample: Distribution) -> float:
    return sample.p10


@INTENSITY.define("p90", "8DWT", "90th percentile", "intensity", pyradiomics="90Percentile")
@HISTOGRAM.define("p90", "", "90th percentile")
def percentile_90(sample: Distribution) -> float:
    return sample.p90


@INTENSITY.define("max", "84IY", "Maximum", "intensity", pyradiomics="Maximum")
@HISTOGRAM.define("max", "3NCY", "Maximum")
def maximum(sample: Distribution) -> float:
    return float(sample.values[-1])


@HISTOGRAM.define("mode", "AMMC", "Mode")
def mode(sample: Distribution) -> float:
    """Of several modes, the one nearest the mean; then the lower."""
    modes = sample.values[sample.counts == sample.counts.max()]
    return float(modes[np.abs(modes - sample.mean).argmin()])


@INTENSITY.define(
    "iqr", "SALO", "Interquartile range", "intensity", pyradiomics="InterquartileRange"
)
@HISTOGRAM.define("iqr", "WR0O", "Interquartile range")
def interquartile_range(sample: Distribution) -> float:
    return sample.p75 - sample.p25


@INTENSITY.define("range", "2OJQ", "Range", "intensity", pyradiomics="Range")
@HISTOGRAM.define("range", "5Z3W", "Range")
def value_range(sample: Distribution) -> float:
    return maximum(sample) - minimum(sample)


@INTENSITY.define(
    "mad", "4FUA", "Mean absolute deviation", "intensity", pyradiomics="MeanAbsoluteDeviation"
)
@HISTOGRAM.define("mad", "D2ZX", "Mean absolute deviation")
def mean_absolute_deviation(sample: Distribution) -> float:
    return _mean_distance(sample.values, sample.counts, sample.mean)


@INTENSITY.define(
    "rmad",
    "1128",
    "Robust mean absolute deviation",
    "intensity",
    pyradiomics="RobustMeanAbsoluteDeviation",
)
@HISTOGRAM.define("rmad", "WRZB", "Robust mean absolute deviation")
def robust_mean_absolute_deviation(sample: Distribution) -> float:
    """Of the values from the 10th to the 90th percentile."""
    inner = slice(
        sample.values.searchsorted(sample.p10), sample.values.searchsorted(sample.p90, "right")
    )
    values, counts = sample.values[inner], sample.counts[inner]
    return _mean_distance(values, counts, counts @ values / counts.sum())


@INTENSITY.define("medad", "N72L", "Median absolute deviation", "intensity")
@HISTOGRAM.define("medad", "4RNL", "Median absolute deviation")
def median_absolute_deviation(sample: Distribution) -> float:
    """The mean distance from the median."""
    return _mean_distance(sample.values, sample.counts, sample.median)


@INTENSITY.define("cov", "7TET", "Coefficient of variation")
@HISTOGRAM.define("cov", "CWYJ", "Coefficient of variation")
def coefficient_of_variation(sample: Distribution) -> float:
    return ratio(standard_deviation(sample), sample.mean)


@INTENSITY.define("qcod", "9S40", "Quartile coefficient of dispersion")
@HISTOGRAM.define("qcod", "SLWD", "Quartile coefficient of dispersion")
def quartile_coefficient_of_dispersion(sample: Distribution) -> float:
    return ratio(sample.p75 - sample.p25, sample.p75 + sample.p25)


@INTENSITY.define("energy", "N8CA", "Energy", "intensity²", pyradiomics="Energy")
def energy(sample: Intensities) -> float:
    """Of the intensities plus `energy_shift`, which is 0 by default."""
    return sample.size * (sample.variance + (sample.mean + sample.shift) ** 2)


@INTENSITY.define("rms", "5ZWQ", "Root mean square", "intensity", pyradiomics="RootMeanSquared")
def root_mean_square(sample: Intensities) -> float:
    return float((energy(sample) / sample.size) ** 0.5)


@HISTOGRAM.define("entropy", "TLU2", "Entropy", "bit", pyradiomics="Entropy")
def histogram_entropy(sample: Distribution) -> float:
    return float(entropy(sample.counts[None] / sample.size)[0])


@HISTOGRAM.define("uniformity", "BJ5W", "Uniformity", pyradiomics="Uniformity")
def uniformity(sample: Distribution) -> float:
    return float(sample.counts @ sample.counts) / sample.size**2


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


@INTENSITY.for_pyradiomics("Kurtosis", "Excess kurtosis + 3, or 0 for a constant region")
def kurtosis(sample: Distribution) -> float:
    return excess_kurtosis(sample) + 3 if sample.variance else 0.0


@INTENSITY.for_pyradiomics("TotalEnergy", "Energy times the voxel volume", "intensity² mm³")
def total_energy(sample: Intensities) -> float:
    return energy(sample) * sample.voxel_volume


@INTENSITY.for_pyradiomics("StandardDeviation", "Standard deviation", "intensity", deprecated=True)
def standard_deviation(sample: Distribution) -> float:
    return float(sample.variance**0.5)
