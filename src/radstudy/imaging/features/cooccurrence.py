"""Grey level co-occurrence features: how often levels i and j are neighbours."""

import numpy as np

from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.information import entropy, expected
from radstudy.runtime.arrays import Floats, Ints, kernel


class Cooccurrence:
    """A stack of symmetric matrices, with the marginal distributions that the formulas use."""

    def __init__(self, pairs: Ints) -> None:
        self.pairs = pairs  # counted one way
        self.by_level, self.by_difference, self.by_sum, joint = _distributions(pairs)
        self.largest_share: Floats = joint[0]
        self.energy: Floats = joint[1]
        self.joint_entropy: Floats = joint[2]
        self.level_count = pairs.shape[1]
        levels = np.arange(1.0, self.level_count + 1)
        self.differences = levels - 1
        self.squared_differences = self.differences**2
        self.mean = expected(self.by_level, levels)
        self.variance = expected(self.by_level, (levels - self.mean[:, None]) ** 2)
        self.centred_sums = np.arange(2.0, 2 * self.level_count + 1) - 2 * self.mean[:, None]
        self.squared_sums = self.centred_sums**2
        self.sum_variance = expected(self.by_sum, self.squared_sums)
        self.covariance: Floats = self.sum_variance / 2 - self.variance
        self.level_entropy = entropy(self.by_level)
        shared = 2 * self.level_entropy - self.joint_entropy
        self.mutual_information: Floats = shared * (shared > 1e-13)  # less is rounding


@kernel
def _distributions(pairs: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    """The shares by i, by |i - j| and by i + j; and the joint maximum, energy and entropy."""
    matrices, levels = pairs.shape[0], pairs.shape[1]
    by_level, by_difference = np.zeros((matrices, levels)), np.zeros((matrices, levels))
    by_sum = np.zeros((matrices, 2 * levels - 1))
    joint = np.empty((3, matrices))
    for matrix in range(matrices):
        total = 0
        for i in range(levels):
            for j in range(levels):
                total += pairs[matrix, i, j]
        largest, energy, bits = 0.0, 0.0, 0.0
        for i in range(levels):
            for j in range(i + 1):
                count = pairs[matrix, i, j] + pairs[matrix, j, i] * (j < i)
                if count:
                    both = count / total  # the share of (i, j) and (j, i) together
                    share = both / 2 if j < i else both
                    by_level[matrix, i] += both / 2
                    by_level[matrix, j] += both / 2
                    by_difference[matrix, i - j] += both
                    by_sum[matrix, i + j] += both
                    largest = max(largest, share)
                    energy += both * share
                    bits -= both * np.log2(share)
        joint[0, matrix], joint[1, matrix], joint[2, matrix] = largest, energy, bits
    return by_level, by_difference, by_sum, joint


COOCCURRENCE = Family[Cooccurrence]("cooccurrence", "cm", "Grey level co-occurrence", "glcm")


@COOCCURRENCE.define("joint_max", "GYBY", "Joint maximum", pyradiomics="MaximumProbability")
def joint_maximum(matrix: Cooccurrence) -> Floats:
    return matrix.largest_share


@COOCCURRENCE.define("joint_avg", "60VM", "Joint average", pyradiomics="JointAverage")
def joint_average(matrix: Cooccurrence) -> Floats:
    return matrix.mean


@COOCCURRENCE.define("joint_var", "UR99", "Joint variance", pyradiomics="SumSquares")
def joint_variance(matrix: Cooccurrence) -> Floats:
    return matrix.variance


@COOCCURRENCE.define("joint_entr", "TU9B", "Joint entropy", "bit", pyradiomics="JointEntropy")
def joint_entropy(matrix: Cooccurrence) -> Floats:
    return matrix.joint_entropy


@COOCCURRENCE.define("dissimilarity", "8S9J", "Dissimilarity")
@COOCCURRENCE.define("diff_avg", "TF7R", "Difference average", pyradiomics="DifferenceAverage")
def difference_average(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_difference, matrix.differences)


@COOCCURRENCE.define("diff_var", "D3YU", "Difference variance", pyradiomics="DifferenceVariance")
def difference_variance(matrix: Cooccurrence) -> Floats:
    return contrast(matrix) - difference_average(matrix) ** 2


@COOCCURRENCE.define(
    "diff_entr", "NTRS", "Difference entropy", "bit", pyradiomics="DifferenceEntropy"
)
def difference_entropy(matrix: Cooccurrence) -> Floats:
    return entropy(matrix.by_difference)


@COOCCURRENCE.define("sum_avg", "ZGXS", "Sum average", pyradiomics="SumAverage")
def sum_average(matrix: Cooccurrence) -> Floats:
    return 2 * matrix.mean


@COOCCURRENCE.define("clust_tend", "DG8W", "Cluster tendency", pyradiomics="ClusterTendency")
@COOCCURRENCE.define("sum_var", "OEEB", "Sum variance")
def sum_variance(matrix: Cooccurrence) -> Floats:
    return matrix.sum_variance


@COOCCURRENCE.define("sum_entr", "P6QZ", "Sum entropy", "bit", pyradiomics="SumEntropy")
def sum_entropy(matrix: Cooccurrence) -> Floats:
    return entropy(matrix.by_sum)


@COOCCURRENCE.define("energy", "8ZQL", "Angular second moment", pyradiomics="JointEnergy")
def angular_second_moment(matrix: Cooccurrence) -> Floats:
    return matrix.energy


@COOCCURRENCE.define("contrast", "ACUI", "Contrast", pyradiomics="Contrast")
def contrast(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_difference, matrix.squared_differences)


@COOCCURRENCE.define("inv_diff", "IB1Z", "Inverse difference", pyradiomics="Id")
def inverse_difference(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_difference, 1 / (1 + matrix.differences))


@COOCCURRENCE.define("inv_diff_norm", "NDRX", "Normalised inverse difference", pyradiomics="Idn")
def normalised_inverse_difference(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_difference, 1 / (1 + matrix.differences / matrix.level_count))


@COOCCURRENCE.define("inv_diff_mom", "WF0Z", "Inverse difference moment", pyradiomics="Idm")
def inverse_difference_moment(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_difference, 1 / (1 + matrix.squared_differences))


@COOCCURRENCE.define(
    "inv_diff_mom_norm", "1QCO", "Normalised inverse difference moment", pyradiomics="Idmn"
)
def normalised_inverse_difference_moment(matrix: Cooccurrence) -> Floats:
    return expected(
        matrix.by_difference, 1 / (1 + matrix.squared_differences / matrix.level_count**2)
    )


@COOCCURRENCE.define("inv_var", "E8JP", "Inverse variance", pyradiomics="InverseVariance")
def inverse_variance(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_difference[:, 1:], 1 / matrix.squared_differences[1:])


@COOCCURRENCE.define("corr", "NI2N", "Correlation")
def correlation(matrix: Cooccurrence) -> Floats:
    """Undefined for a single grey level."""
    return np.asarray(matrix.covariance / matrix.variance)


@COOCCURRENCE.define("auto_corr", "QWB0", "Autocorrelation", pyradiomics="Autocorrelation")
def autocorrelation(matrix: Cooccurrence) -> Floats:
    return matrix.covariance + matrix.mean**2


@COOCCURRENCE.define("clust_shade", "7NFM", "Cluster shade", pyradiomics="ClusterShade")
def cluster_shade(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_sum * matrix.centred_sums, matrix.squared_sums)


@COOCCURRENCE.define("clust_prom", "AE86", "Cluster prominence", pyradiomics="ClusterProminence")
def cluster_prominence(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_sum, matrix.squared_sums**2)


@COOCCURRENCE.define("info_corr1", "R8DG", "Information correlation 1")
def information_correlation_1(matrix: Cooccurrence) -> Floats:
    """IBSI's HXY1 and HXY2 both equal twice the marginal entropy of a symmetric matrix."""
    return -matrix.mutual_information / matrix.level_entropy


@COOCCURRENCE.define("info_corr2", "JN9H", "Information correlation 2", pyradiomics="Imc2")
def information_correlation_2(matrix: Cooccurrence) -> Floats:
    return np.sqrt(-np.expm1(-2 * matrix.mutual_information))


@COOCCURRENCE.for_pyradiomics("Correlation", "Correlation, or 1 for a single grey level")
def correlation_or_1(matrix: Cooccurrence) -> Floats:
    return np.where(matrix.variance > 0, correlation(matrix), 1.0)


@COOCCURRENCE.for_pyradiomics("Imc1", "Information correlation 1, or 0 for a single grey level")
def information_correlation_1_or_0(matrix: Cooccurrence) -> Floats:
    return np.where(matrix.variance > 0, information_correlation_1(matrix), 0.0)


@COOCCURRENCE.for_pyradiomics("MCC", "Maximal correlation coefficient")
def maximal_correlation(matrix: Cooccurrence) -> Floats:
    """The second largest singular value of p(i, j) / sqrt(p(i) p(j)); 1 for a single grey level."""
    present = np.flatnonzero(matrix.by_level.any(axis=0))
    if len(present) < 2:
        return np.ones(len(matrix.pairs))
    pairs = matrix.pairs[:, present][:, :, present]
    both_ways = pairs + pairs.mT
    scale = np.maximum(both_ways.sum(axis=2, keepdims=True), 1) ** -0.5
    singular = np.abs(np.linalg.eigvalsh(both_ways * scale * scale.mT))
    return np.asarray(np.sort(singular)[:, -2])
