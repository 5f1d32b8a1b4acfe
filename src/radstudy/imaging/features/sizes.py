"""Run, zone, distance-zone and dependence features.

All four count things by grey level and by a size: a run's length, a zone's voxels, a zone's
distance from the edge, or a voxel's equal neighbours plus one. So they share their formulas.
"""

import numpy as np

from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.information import entropy, expected
from radstudy.runtime.arrays import Floats, Ints

_POWERS = np.array([[-2.0], [0.0], [2.0]])


class SizeMatrix:
    """A stack of counts by (level, size), over `voxels` voxels each."""

    def __init__(self, counts: Ints, voxels: int, sizes: Ints | None = None) -> None:
        self.voxels = voxels
        self.levels = np.arange(1.0, counts.shape[1] + 1)
        self.sizes = np.arange(1.0, counts.shape[2] + 1) if sizes is None else sizes * 1.0
        self.total: Floats = counts.sum(axis=(1, 2), dtype=float)
        shares = counts / self.total[:, None, None]
        self.joint: Floats = shares.reshape(len(counts), -1)
        self.by_level: Floats = shares.sum(axis=2)
        self.by_size: Floats = shares.sum(axis=1)
        self._moments: Floats = self.levels**_POWERS @ shares @ (self.sizes**_POWERS).T

    def moment(self, level: int, size: int) -> Floats:
        """The mean of level^a * size^b, where each power is -2, 0 or 2."""
        return self._moments[:, level // 2 + 1, size // 2 + 1]


def _variance(shares: Floats, values: Floats) -> Floats:
    return expected(shares, (values - (shares @ values)[:, None]) ** 2)


RUNS = Family[SizeMatrix]("rlm", "Grey level run length")
ZONES = Family[SizeMatrix]("szm", "Grey level size zone")
DISTANCE_ZONES = Family[SizeMatrix]("dzm", "Grey level distance zone")
DEPENDENCE = Family[SizeMatrix]("ngl", "Neighbouring grey level dependence")


@RUNS.define("sre", "22OV", "Short runs emphasis")
@ZONES.define("sze", "", "Small zone emphasis")
@DISTANCE_ZONES.define("sde", "0GBI", "Small distance emphasis")
@DEPENDENCE.define("lde", "SODN", "Low dependence emphasis")
def small_size_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=0, size=-2)


@RUNS.define("lre", "W4KF", "Long runs emphasis")
@ZONES.define("lze", "48P8", "Large zone emphasis")
@DISTANCE_ZONES.define("lde", "MB4I", "Large distance emphasis")
@DEPENDENCE.define("hde", "IMOQ", "High dependence emphasis")
def large_size_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=0, size=2)


@RUNS.define("lgre", "V3SW", "Low grey level run emphasis")
@ZONES.define("lgze", "XMSY", "Low grey level emphasis")
@DISTANCE_ZONES.define("lgze", "S1RA", "Low grey level emphasis")
@DEPENDENCE.define("lgce", "TL9H", "Low grey level count emphasis")
def low_level_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=-2, size=0)


@RUNS.define("hgre", "G3QZ", "High grey level run emphasis")
@ZONES.define("hgze", "5GN9", "High grey level emphasis")
@DISTANCE_ZONES.define("hgze", "K26C", "High grey level emphasis")
@DEPENDENCE.define("hgce", "OAE7", "High grey level count emphasis")
def high_level_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=2, size=0)


@RUNS.define("srlge", "HTZT", "Short run low grey level emphasis")
@ZONES.define("szlge", "5RAI", "Small zone low grey level emphasis")
@DISTANCE_ZONES.define("sdlge", "RUVG", "Small distance low grey level emphasis")
@DEPENDENCE.define("ldlge", "EQ3F", "Low dependence low grey level emphasis")
def small_size_low_level_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=-2, size=-2)


@RUNS.define("srhge", "GD3A", "Short run high grey level emphasis")
@ZONES.define("szhge", "HW1V", "Small zone high grey level emphasis")
@DISTANCE_ZONES.define("sdhge", "DKNJ", "Small distance high grey level emphasis")
@DEPENDENCE.define("ldhge", "JA6D", "Low dependence high grey level emphasis")
def small_size_high_level_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=2, size=-2)


@RUNS.define("lrlge", "IVPO", "Long run low grey level emphasis")
@ZONES.define("lzlge", "YH51", "Large zone low grey level emphasis")
@DISTANCE_ZONES.define("ldlge", "A7WM", "Large distance low grey level emphasis")
@DEPENDENCE.define("hdlge", "NBZI", "High dependence low grey level emphasis")
def large_size_low_level_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=-2, size=2)


@RUNS.define("lrhge", "3KUM", "Long run high grey level emphasis")
@ZONES.define("lzhge", "J17V", "Large zone high grey level emphasis")
@DISTANCE_ZONES.define("ldhge", "KLTH", "Large distance high grey level emphasis")
@DEPENDENCE.define("hdhge", "9QMG", "High dependence high grey level emphasis")
def large_size_high_level_emphasis(matrix: SizeMatrix) -> Floats:
    return matrix.moment(level=2, size=2)


@RUNS.define("glnu", "R5YN", "Grey level non-uniformity")
@ZONES.define("glnu", "JNSA", "Grey level non-uniformity")
@DISTANCE_ZONES.define("glnu", "VFT7", "Grey level non-uniformity")
@DEPENDENCE.define("glnu", "FP8K", "Grey level non-uniformity")
def level_non_uniformity(matrix: SizeMatrix) -> Floats:
    return normalised_level_non_uniformity(matrix) * matrix.total


@RUNS.define("glnu_norm", "OVBL", "Normalised grey level non-uniformity")
@ZONES.define("glnu_norm", "Y1RO", "Normalised grey level non-uniformity")
@DISTANCE_ZONES.define("glnu_norm", "7HP3", "Normalised grey level non-uniformity")
@DEPENDENCE.define("glnu_norm", "5SPA", "Normalised grey level non-uniformity")
def normalised_level_non_uniformity(matrix: SizeMatrix) -> Floats:
    return expected(matrix.by_level, matrix.by_level)


@RUNS.define("rlnu", "W92Y", "Run length non-uniformity")
@ZONES.define("zsnu", "4JP3", "Zone size non-uniformity")
@DISTANCE_ZONES.define("zdnu", "V294", "Zone distance non-uniformity")
@DEPENDENCE.define("dcnu", "Z87G", "Dependence count non-uniformity")
def size_non_uniformity(matrix: SizeMatrix) -> Floats:
    return normalised_size_non_uniformity(matrix) * matrix.total


@RUNS.define("rlnu_norm", "IC23", "Normalised run length non-uniformity")
@ZONES.define("zsnu_norm", "VB3A", "Normalised zone size non-uniformity")
@DISTANCE_ZONES.define("zdnu_norm", "IATH", "Normalised zone distance non-uniformity")
@DEPENDENCE.define("dcnu_norm", "OKJI", "Normalised dependence count non-uniformity")
def normalised_size_non_uniformity(matrix: SizeMatrix) -> Floats:
    return expected(matrix.by_size, matrix.by_size)


@RUNS.define("r_perc", "9ZK5", "Run percentage")
@ZONES.define("z_perc", "P30P", "Zone percentage")
@DISTANCE_ZONES.define("z_perc", "VIWW", "Zone percentage")
@DEPENDENCE.define("dc_perc", "6XV8", "Dependence count percentage")
def percentage(matrix: SizeMatrix) -> Floats:
    return matrix.total / matrix.voxels


@RUNS.define("gl_var", "8CE5", "Grey level variance")
@ZONES.define("gl_var", "BYLV", "Grey level variance")
@DISTANCE_ZONES.define("gl_var", "QK93", "Grey level variance")
@DEPENDENCE.define("gl_var", "1PFV", "Grey level variance")
def level_variance(matrix: SizeMatrix) -> Floats:
    return _variance(matrix.by_level, matrix.levels)


@RUNS.define("rl_var", "SXLW", "Run length variance")
@ZONES.define("zs_var", "3NSA", "Zone size variance")
@DISTANCE_ZONES.define("zd_var", "7WT1", "Zone distance variance")
@DEPENDENCE.define("dc_var", "DNX2", "Dependence count variance")
def size_variance(matrix: SizeMatrix) -> Floats:
    return _variance(matrix.by_size, matrix.sizes)


@RUNS.define("rl_entr", "HJ9O", "Run entropy", "bit")
@ZONES.define("zs_entr", "GU8N", "Zone size entropy", "bit")
@DISTANCE_ZONES.define("zd_entr", "GBDU", "Zone distance entropy", "bit")
@DEPENDENCE.define("dc_entr", "FCBV", "Dependence count entropy", "bit")
def joint_entropy(matrix: SizeMatrix) -> Floats:
    return entropy(matrix.joint)


@DEPENDENCE.define("dc_energy", "CAS9", "Dependence count energy")
def energy(matrix: SizeMatrix) -> Floats:
    return expected(matrix.joint, matrix.joint)
