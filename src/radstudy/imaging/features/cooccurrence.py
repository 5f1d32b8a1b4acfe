"""Grey level co-occurrence features: how often levels i and j are neighbours."""

import numpy as np

from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.information import entropy, expected
from radstudy.runtime.arrays import Floats, Ints, kernel


class Cooccurrence:
    """A stack of symmetric matrices, with the marginal distributions that the formulas use."""

    def __init__(self, pairs: Ints) -> None:
        self.joint, self.by_level, self.by_difference, self.by_sum = _distributions(pairs)
        self.level_count = pairs.shape[1]
        self.levels = np.arange(1.0, self.level_count + 1)
        self.differences = self.levels - 1
        self.mean = expected(self.by_level, self.levels)
        self.variance = expected(self.by_level, (self.levels - self.mean[:, None]) ** 2)
        self.centred_sums = np.arange(2.0, 2 * self.level_count + 1) - 2 * self.mean[:, None]
        self.sum_variance = expected(self.by_sum, self.centred_sums**2)
        self.covariance: Floats = self.sum_variance / 2 - self.variance
        self.level_entropy = entropy(self.by_level)
        self.joint_entropy = entropy(self.joint)
        self.mutual_information: Floats = np.maximum(2 * self.level_entropy - self.joint_entropy, 0)


@kernel
def _distributions(pairs: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    """From one-way counts to the shares by (i, j), by i, by |i - j| and by i + j."""
    matrices, levels = pairs.shape[0], pairs.shape[1]
    joint = np.empty((matrices, levels * levels))
    by_level = np.zeros((matrices, levels))
    by_difference = np.zeros((matrices, levels))
    by_sum = np.zeros((matrices, 2 * levels - 1))
    for matrix in range(matrices):
        total = 2.0 * pairs[matrix].sum()
        for i in range(levels):
            for j in range(levels):
                share = (pairs[matrix, i, j] + pairs[matrix, j, i]) / total
                joint[matrix, i * levels + j] = share
                by_level[matrix, i] += share
                by_difference[matrix, abs(i - j)] += share
                by_sum[matrix, i + j] += share
    return joint, by_level, by_difference, by_sum


COOCCURRENCE = Family[Cooccurrence]("cm", "Grey level co-occurrence")


@COOCCURRENCE.define("joint_max", "GYBY", "Joint maximum")
def joint_maximum(matrix: Cooccurrence) -> Floats:
    return np.asarray(matrix.joint.max(axis=1))


@COOCCURRENCE.define("joint_avg", "60VM", "Joint average")
def joint_average(matrix: Cooccurrence) -> Floats:
    return matrix.mean


@COOCCURRENCE.define("joint_var", "UR99", "Joint variance")
def joint_variance(matrix: Cooccurrence) -> Floats:
    return matrix.variance


@COOCCURRENCE.define("joint_entr", "TU9B", "Joint entropy", "bit")
def joint_entropy(matrix: Cooccurrence) -> Floats:
    return matrix.joint_entropy


@COOCCURRENCE.define("dissimilarity", "8S9J", "Dissimilarity")
@COOCCURRENCE.define("diff_avg", "TF7R", "Difference average")
def difference_average(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_difference, matrix.differences)


@COOCCURRENCE.define("diff_var", "D3YU", "Difference variance")
def difference_variance(matrix: Cooccurrence) -> Floats:
    return contrast(matrix) - difference_average(matrix) ** 2


@COOCCURRENCE.define("diff_entr", "NTRS", "Difference entropy", "bit")
def difference_entropy(matrix: Cooccurrence) -> Floats:
    return entropy(matrix.by_difference)


@COOCCURRENCE.define("sum_avg", "ZGXS", "Sum average")
def sum_average(matrix: Cooccurrence) -> Floats:
    return 2 * matrix.mean


@COOCCURRENCE.define("clust_tend", "DG8W", "Cluster tendency")
@COOCCURRENCE.define("sum_var", "OEEB", "Sum variance")
def sum_variance(matrix: Cooccurrence) -> Floats:
    return matrix.sum_variance


@COOCCURRENCE.define("sum_entr", "P6QZ", "Sum entropy", "bit")
def sum_entropy(matrix: Cooccurrence) -> Floats:
    return entropy(matrix.by_sum)


@COOCCURRENCE.define("energy", "8ZQL", "Angular second moment")
def angular_second_moment(matrix: Cooccurrence) -> Floats:
    return expected(matrix.joint, matrix.joint)


@COOCCURRENCE.define("contrast", "ACUI", "Contrast")
def contrast(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_difference, matrix.differences**2)


@COOCCURRENCE.define("inv_diff", "IB1Z", "Inverse difference")
def inverse_difference(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_difference, (1 / (1 + matrix.differences)))


@COOCCURRENCE.define("inv_diff_norm", "NDRX", "Normalised inverse difference")
def normalised_inverse_difference(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_difference, (1 / (1 + matrix.differences / matrix.level_count)))


@COOCCURRENCE.define("inv_diff_mom", "WF0Z", "Inverse difference moment")
def inverse_difference_moment(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_difference, (1 / (1 + matrix.differences**2)))


@COOCCURRENCE.define("inv_diff_mom_norm", "1QCO", "Normalised inverse difference moment")
def normalised_inverse_difference_moment(matrix: Cooccurrence) -> Floats:
    return expected(
        matrix.by_difference, (1 / (1 + (matrix.differences / matrix.level_count) ** 2))
    )


@COOCCURRENCE.define("inv_var", "E8JP", "Inverse variance")
def inverse_variance(matrix: Cooccurrence) -> Floats:
    return matrix.by_difference[:, 1:] @ matrix.differences[1:] ** -2


@COOCCURRENCE.define("corr", "NI2N", "Correlation")
def correlation(matrix: Cooccurrence) -> Floats:
    """Undefined for a single grey level."""
    return np.asarray(matrix.covariance / matrix.variance)


@COOCCURRENCE.define("auto_corr", "QWB0", "Autocorrelation")
def autocorrelation(matrix: Cooccurrence) -> Floats:
    return matrix.covariance + matrix.mean**2


@COOCCURRENCE.define("clust_shade", "7NFM", "Cluster shade")
def cluster_shade(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_sum * matrix.centred_sums, matrix.centred_sums**2)


@COOCCURRENCE.define("clust_prom", "AE86", "Cluster prominence")
def cluster_prominence(matrix: Cooccurrence) -> Floats:
    return expected(matrix.by_sum, (matrix.centred_sums**2) ** 2)


@COOCCURRENCE.define("info_corr1", "R8DG", "Information correlation 1")
def information_correlation_1(matrix: Cooccurrence) -> Floats:
    """IBSI's HXY1 and HXY2 both equal twice the marginal entropy of a symmetric matrix."""
    return -matrix.mutual_information / matrix.level_entropy


@COOCCURRENCE.define("info_corr2", "JN9H", "Information correlation 2")
def information_correlation_2(matrix: Cooccurrence) -> Floats:
    return np.sqrt(-np.expm1(-2 * matrix.mutual_information))
