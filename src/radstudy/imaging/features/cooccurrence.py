"""Grey level co-occurrence features: how often levels i and j are neighbours."""

import numpy as np

from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.cells import Cells, Joint, Marginal
from radstudy.imaging.features.information import ratio
from radstudy.imaging.features.maximal_correlation import second_singular_values
from radstudy.runtime.arrays import Floats


class Cooccurrence:
    """A stack of symmetric matrices, with the distributions of i, of |i - j| and of i + j.

    No cell lies above the diagonal. `varies_elsewhere` tells that the matrices are of parts of a
    region that has several grey levels.
    """

    def __init__(self, cells: Cells, level_count: int, varies_elsewhere: bool = False) -> None:
        self.level_count, self.varies_elsewhere = level_count, varies_elsewhere
        self.joint = joint = Joint(cells, symmetric=True)
        i, j = cells.places[:1], cells.places[1:]
        self.by_level = Marginal(joint, cells.places)
        self.by_difference, self.by_sum = Marginal(joint, i - j), Marginal(joint, i + j)
        self.mean, self.variance = self.by_level.mean, self.by_level.variance
        self.differences = self.by_difference.values
        self.squared_differences = self.differences**2
        self.centred_sums = self.by_sum.values - self.by_sum.mean.repeat(self.by_sum.sizes)
        self.squared_sums = self.centred_sums**2
        self.covariance: Floats = self.by_sum.variance / 2 - self.variance
        shared = 2 * self.by_level.entropy - joint.entropy
        self.mutual_information: Floats = shared * (shared > 1e-13)  # less is rounding


COOCCURRENCE = Family[Cooccurrence](
    "cooccurrence", "cm", "Grey level co-occurrence", "glcm", scope="directional", place=11
)


@COOCCURRENCE.define("joint_max", "GYBY", "Joint maximum", pyradiomics="MaximumProbability")
def joint_maximum(matrix: Cooccurrence) -> Floats:
    return matrix.joint.largest_share


@COOCCURRENCE.define("joint_avg", "60VM", "Joint average", pyradiomics="JointAverage")
def joint_average(matrix: Cooccurrence) -> Floats:
    return matrix.mean


@COOCCURRENCE.define("joint_var", "UR99", "Joint variance", pyradiomics="SumSquares")
def joint_variance(matrix: Cooccurrence) -> Floats:
    return matrix.variance


@COOCCURRENCE.define("joint_entr", "TU9B", "Joint entropy", "bit", pyradiomics="JointEntropy")
def joint_entropy(matrix: Cooccurrence) -> Floats:
    return matrix.joint.entropy


@COOCCURRENCE.define("dissimilarity", "8S9J", "Dissimilarity")
@COOCCURRENCE.define("diff_avg", "TF7R", "Difference average", pyradiomics="DifferenceAverage")
def difference_average(matrix: Cooccurrence) -> Floats:
    return matrix.by_difference.mean


@COOCCURRENCE.define("diff_var", "D3YU", "Difference variance", pyradiomics="DifferenceVariance")
def difference_variance(matrix: Cooccurrence) -> Floats:
    return matrix.by_difference.variance


@COOCCURRENCE.define(
    "diff_entr", "NTRS", "Difference entropy", "bit", pyradiomics="DifferenceEntropy"
)
def difference_entropy(matrix: Cooccurrence) -> Floats:
    return matrix.by_difference.entropy


@COOCCURRENCE.define("sum_avg", "ZGXS", "Sum average", pyradiomics="SumAverage")
def sum_average(matrix: Cooccurrence) -> Floats:
    return 2 * matrix.mean


@COOCCURRENCE.define("clust_tend", "DG8W", "Cluster tendency", pyradiomics="ClusterTendency")
@COOCCURRENCE.define("sum_var", "OEEB", "Sum variance")
def sum_variance(matrix: Cooccurrence) -> Floats:
    return matrix.by_sum.variance


@COOCCURRENCE.define("sum_entr", "P6QZ", "Sum entropy", "bit", pyradiomics="SumEntropy")
def sum_entropy(matrix: Cooccurrence) -> Floats:
    return matrix.by_sum.entropy


@COOCCURRENCE.define("energy", "8ZQL", "Angular second moment", pyradiomics="JointEnergy")
def angular_second_moment(matrix: Cooccurrence) -> Floats:
    return matrix.joint.energy


@COOCCURRENCE.define("contrast", "ACUI", "Contrast", pyradiomics="Contrast")
def contrast(matrix: Cooccurrence) -> Floats:
    return matrix.by_difference.expected(matrix.squared_differences)


@COOCCURRENCE.define("inv_diff", "IB1Z", "Inverse difference", pyradiomics="Id")
def inverse_difference(matrix: Cooccurrence) -> Floats:
    return matrix.by_difference.expected(1 / (1 + matrix.differences))


@COOCCURRENCE.define("inv_diff_norm", "NDRX", "Normalised inverse difference", pyradiomics="Idn")
def normalised_inverse_difference(matrix: Cooccurrence) -> Floats:
    return matrix.by_difference.expected(1 / (1 + matrix.differences / matrix.level_count))


@COOCCURRENCE.define("inv_diff_mom", "WF0Z", "Inverse difference moment", pyradiomics="Idm")
def inverse_difference_moment(matrix: Cooccurrence) -> Floats:
    return matrix.by_difference.expected(1 / (1 + matrix.squared_differences))


@COOCCURRENCE.define(
    "inv_diff_mom_norm", "1QCO", "Normalised inverse difference moment", pyradiomics="Idmn"
)
def normalised_inverse_difference_moment(matrix: Cooccurrence) -> Floats:
    return matrix.by_difference.expected(
        1 / (1 + matrix.squared_differences / matrix.level_count**2)
    )


@COOCCURRENCE.define("inv_var", "E8JP", "Inverse variance", pyradiomics="InverseVariance")
def inverse_variance(matrix: Cooccurrence) -> Floats:
    return matrix.by_difference.expected(ratio(1.0, matrix.squared_differences, 0.0))


@COOCCURRENCE.define("corr", "NI2N", "Correlation")
def correlation(matrix: Cooccurrence) -> Floats:
    """Undefined for a single grey level."""
    return np.asarray(matrix.covariance / matrix.variance)


@COOCCURRENCE.define("auto_corr", "QWB0", "Autocorrelation", pyradiomics="Autocorrelation")
def autocorrelation(matrix: Cooccurrence) -> Floats:
    return matrix.covariance + matrix.mean**2


@COOCCURRENCE.define("clust_shade", "7NFM", "Cluster shade", pyradiomics="ClusterShade")
def cluster_shade(matrix: Cooccurrence) -> Floats:
    return matrix.by_sum.expected(matrix.centred_sums * matrix.squared_sums)


@COOCCURRENCE.define("clust_prom", "AE86", "Cluster prominence", pyradiomics="ClusterProminence")
def cluster_prominence(matrix: Cooccurrence) -> Floats:
    return matrix.by_sum.expected(matrix.squared_sums**2)


@COOCCURRENCE.define("info_corr1", "R8DG", "Information correlation 1")
def information_correlation_1(matrix: Cooccurrence) -> Floats:
    """IBSI's HXY1 and HXY2 both equal twice the marginal entropy of a symmetric matrix."""
    return -matrix.mutual_information / matrix.by_level.entropy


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
    if not (matrix.varies_elsewhere or np.ptp(matrix.by_level.values)):
        return np.ones(len(matrix.mean))
    return second_singular_values(matrix.joint, matrix.by_level)
