"""Run, zone, distance-zone and dependence features.

All four count things by grey level and by a size: a run's length, a zone's voxels, a zone's
distance from the edge, or a voxel's equal neighbours plus one. So they share their formulas.
"""

import numpy as np

from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.cells import Cells, Joint, Marginal
from radstudy.runtime.arrays import Array, Floats, Ints, kernel


class SizeMatrix:
    """A stack of counts by (level, size), and the voxels that each was counted over."""

    def __init__(self, cells: Cells, voxels: Array | int) -> None:
        self.voxels, self.joint = voxels, Joint(cells)
        self.by_level = Marginal(self.joint, cells.places[:1])
        self.by_size = Marginal(self.joint, cells.places[1:])
        self._moments = np.zeros((3, 3, len(cells.starts) - 1))
        _add_moments(cells.starts, cells.places, self.joint.shares, self._moments)

    def moment(self, level: int, size: int) -> Floats:
        """The mean of level^a * size^b, where each power is -2, 0 or 2."""
        moments: Floats = self._moments[level // 2 + 1, size // 2 + 1]
        return moments


@kernel
def _add_moments(starts: Ints, places: Ints, shares: Floats, moments: Floats) -> None:
    for matrix in range(len(starts) - 1):
        for cell in range(np.uint64(starts[matrix]), np.uint64(starts[matrix + 1])):
            level, size, share = float(places[0, cell]), float(places[1, cell]), shares[cell]
            small, large = share / (size * size), share * (size * size)
            for power, weight in enumerate((1 / (level * level), 1.0, level * level)):
                moments[power, 0, matrix] += weight * small
                moments[power, 1, matrix] += weight * share
                moments[power, 2, matrix] += weight * large


RUNS = Family[SizeMatrix](
    "run-length", "rlm", "Grey level run length", "glrlm", scope="directional", place=12
)
ZONES = Family[SizeMatrix](
    "size-zone", "szm", "Grey level size zone", "glszm", scope="undirected", place=13
)
DISTANCE_ZONES = Family[SizeMatrix](
    "distance-zone", "dzm", "Grey level distance zone", scope="undirected", place=14
)
DEPENDENCE = Family[SizeMatrix](
    "dependence", "ngl", "Neighbouring grey level dependence", "gldm", scope="undirected", place=15
)


@RUNS.define("sre", "22OV", "Short runs emphasis", pyradiomics="ShortRunEmphasis")
@ZONES.define("sze", "", "Small zone emphasis", pyradiomics="SmallAreaEmphasis")
@DISTANCE_ZONES.define("sde", "0GBI", "Small distance emphasis")
@DEPENDENCE.define("lde", "SODN", "Low dependence emphasis", pyradiomics="SmallDependenceEmphasis")
def small_size_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=0, size=-2)


@RUNS.define("lre", "W4KF", "Long runs emphasis", pyradiomics="LongRunEmphasis")
@ZONES.define("lze", "48P8", "Large zone emphasis", pyradiomics="LargeAreaEmphasis")
@DISTANCE_ZONES.define("lde", "MB4I", "Large distance emphasis")
@DEPENDENCE.define("hde", "IMOQ", "High dependence emphasis", pyradiomics="LargeDependenceEmphasis")
def large_size_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=0, size=2)


@RUNS.define("lgre", "V3SW", "Low grey level run emphasis", pyradiomics="LowGrayLevelRunEmphasis")
@ZONES.define("lgze", "XMSY", "Low grey level emphasis", pyradiomics="LowGrayLevelZoneEmphasis")
@DISTANCE_ZONES.define("lgze", "S1RA", "Low grey level emphasis")
@DEPENDENCE.define(
    "lgce", "TL9H", "Low grey level count emphasis", pyradiomics="LowGrayLevelEmphasis"
)
def low_level_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=-2, size=0)


@RUNS.define("hgre", "G3QZ", "High grey level run emphasis", pyradiomics="HighGrayLevelRunEmphasis")
@ZONES.define("hgze", "5GN9", "High grey level emphasis", pyradiomics="HighGrayLevelZoneEmphasis")
@DISTANCE_ZONES.define("hgze", "K26C", "High grey level emphasis")
@DEPENDENCE.define(
    "hgce", "OAE7", "High grey level count emphasis", pyradiomics="HighGrayLevelEmphasis"
)
def high_level_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=2, size=0)


@RUNS.define(
    "srlge", "HTZT", "Short run low grey level emphasis", pyradiomics="ShortRunLowGrayLevelEmphasis"
)
@ZONES.define(
    "szlge",
    "5RAI",
    "Small zone low grey level emphasis",
    pyradiomics="SmallAreaLowGrayLevelEmphasis",
)
@DISTANCE_ZONES.define("sdlge", "RUVG", "Small distance low grey level emphasis")
@DEPENDENCE.define(
    "ldlge",
    "EQ3F",
    "Low dependence low grey level emphasis",
    pyradiomics="SmallDependenceLowGrayLevelEmphasis",
)
def small_size_low_level_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=-2, size=-2)


@RUNS.define(
    "srhge",
    "GD3A",
    "Short run high grey level emphasis",
    pyradiomics="ShortRunHighGrayLevelEmphasis",
)
@ZONES.define(
    "szhge",
    "HW1V",
    "Small zone high grey level emphasis",
    pyradiomics="SmallAreaHighGrayLevelEmphasis",
)
@DISTANCE_ZONES.define("sdhge", "DKNJ", "Small distance high grey level emphasis")
@DEPENDENCE.define(
    "ldhge",
    "JA6D",
    "Low dependence high grey level emphasis",
    pyradiomics="SmallDependenceHighGrayLevelEmphasis",
)
def small_size_high_level_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=2, size=-2)


@RUNS.define(
    "lrlge", "IVPO", "Long run low grey level emphasis", pyradiomics="LongRunLowGrayLevelEmphasis"
)
@ZONES.define(
    "lzlge",
    "YH51",
    "Large zone low grey level emphasis",
    pyradiomics="LargeAreaLowGrayLevelEmphasis",
)
@DISTANCE_ZONES.define("ldlge", "A7WM", "Large distance low grey level emphasis")
@DEPENDENCE.define(
    "hdlge",
    "NBZI",
    "High dependence low grey level emphasis",
    pyradiomics="LargeDependenceLowGrayLevelEmphasis",
)
def large_size_low_level_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=-2, size=2)


@RUNS.define(
    "lrhge", "3KUM", "Long run high grey level emphasis", pyradiomics="LongRunHighGrayLevelEmphasis"
)
@ZONES.define(
    "lzhge",
    "J17V",
    "Large zone high grey level emphasis",
    pyradiomics="LargeAreaHighGrayLevelEmphasis",
)
@DISTANCE_ZONES.define("ldhge", "KLTH", "Large distance high grey level emphasis")
@DEPENDENCE.define(
    "hdhge",
    "9QMG",
    "High dependence high grey level emphasis",
    pyradiomics="LargeDependenceHighGrayLevelEmphasis",
)
def large_size_high_level_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=2, size=2)


@RUNS.define("glnu", "R5YN", "Grey level non-uniformity", pyradiomics="GrayLevelNonUniformity")
@ZONES.define("glnu", "JNSA", "Grey level non-uniformity", pyradiomics="GrayLevelNonUniformity")
@DISTANCE_ZONES.define("glnu", "VFT7", "Grey level non-uniformity")
@DEPENDENCE.define(
    "glnu", "FP8K", "Grey level non-uniformity", pyradiomics="GrayLevelNonUniformity"
)
def level_non_uniformity(matrix: SizeMatrix) -> Floats:
    return normalised_level_non_uniformity(matrix) * matrix.joint.total


@RUNS.define(
    "glnu_norm",
    "OVBL",
    "Normalised grey level non-uniformity",
    pyradiomics="GrayLevelNonUniformityNormalized",
)
@ZONES.define(
    "glnu_norm",
    "Y1RO",
    "Normalised grey level non-uniformity",
    pyradiomics="GrayLevelNonUniformityNormalized",
)
@DISTANCE_ZONES.define("glnu_norm", "7HP3", "Normalised grey level non-uniformity")
@DEPENDENCE.define("glnu_norm", "5SPA", "Normalised grey level non-uniformity")
def normalised_level_non_uniformity(matrix: SizeMatrix) -> Floats:
    return matrix.by_level.uniformity


@RUNS.define("rlnu", "W92Y", "Run length non-uniformity", pyradiomics="RunLengthNonUniformity")
@ZONES.define("zsnu", "4JP3", "Zone size non-uniformity", pyradiomics="SizeZoneNonUniformity")
@DISTANCE_ZONES.define("zdnu", "V294", "Zone distance non-uniformity")
@DEPENDENCE.define(
    "dcnu", "Z87G", "Dependence count non-uniformity", pyradiomics="DependenceNonUniformity"
)
def size_non_uniformity(matrix: SizeMatrix) -> Floats:
    return normalised_size_non_uniformity(matrix) * matrix.joint.total


@RUNS.define(
    "rlnu_norm",
    "IC23",
    "Normalised run length non-uniformity",
    pyradiomics="RunLengthNonUniformityNormalized",
)
@ZONES.define(
    "zsnu_norm",
    "VB3A",
    "Normalised zone size non-uniformity",
    pyradiomics="SizeZoneNonUniformityNormalized",
)
@DISTANCE_ZONES.define("zdnu_norm", "IATH", "Normalised zone distance non-uniformity")
@DEPENDENCE.define(
    "dcnu_norm",
    "OKJI",
    "Normalised dependence count non-uniformity",
    pyradiomics="DependenceNonUniformityNormalized",
)
def normalised_size_non_uniformity(matrix: SizeMatrix) -> Floats:
    return matrix.by_size.uniformity


@RUNS.define("r_perc", "9ZK5", "Run percentage", pyradiomics="RunPercentage")
@ZONES.define("z_perc", "P30P", "Zone percentage", pyradiomics="ZonePercentage")
@DISTANCE_ZONES.define("z_perc", "VIWW", "Zone percentage")
@DEPENDENCE.define("dc_perc", "6XV8", "Dependence count percentage")
def percentage(matrix: SizeMatrix) -> Floats:
    return matrix.joint.total / matrix.voxels


@RUNS.define("gl_var", "8CE5", "Grey level variance", pyradiomics="GrayLevelVariance")
@ZONES.define("gl_var", "BYLV", "Grey level variance", pyradiomics="GrayLevelVariance")
@DISTANCE_ZONES.define("gl_var", "QK93", "Grey level variance")
@DEPENDENCE.define("gl_var", "1PFV", "Grey level variance", pyradiomics="GrayLevelVariance")
def level_variance(matrix: SizeMatrix) -> Floats:
    return matrix.by_level.variance


@RUNS.define("rl_var", "SXLW", "Run length variance", pyradiomics="RunVariance")
@ZONES.define("zs_var", "3NSA", "Zone size variance", pyradiomics="ZoneVariance")
@DISTANCE_ZONES.define("zd_var", "7WT1", "Zone distance variance")
@DEPENDENCE.define("dc_var", "DNX2", "Dependence count variance", pyradiomics="DependenceVariance")
def size_variance(matrix: SizeMatrix) -> Floats:
    return matrix.by_size.variance


@RUNS.define("rl_entr", "HJ9O", "Run entropy", "bit", pyradiomics="RunEntropy")
@ZONES.define("zs_entr", "GU8N", "Zone size entropy", "bit", pyradiomics="ZoneEntropy")
@DISTANCE_ZONES.define("zd_entr", "GBDU", "Zone distance entropy", "bit")
@DEPENDENCE.define(
    "dc_entr", "FCBV", "Dependence count entropy", "bit", pyradiomics="DependenceEntropy"
)
def joint_entropy(matrix: SizeMatrix) -> Floats:
    return matrix.joint.entropy


@DEPENDENCE.define("dc_energy", "CAS9", "Dependence count energy")
def energy(matrix: SizeMatrix) -> Floats:
    return matrix.joint.energy
