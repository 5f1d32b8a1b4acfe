"""All that a package of your own needs to add steps, learners, feature families and analyses.

The examples start from `import radstudy`, `from radstudy import extend`, `import numpy as np`,
`from dataclasses import dataclass` and `from typing import Literal`.
"""

from radstudy.analyses.base import Analysis, ValidatedStudy
from radstudy.cohort.outcomes import Binary, Classes, Survival
from radstudy.cohort.table import Column
from radstudy.extend.checks import check_part
from radstudy.imaging.features.catalogue import Family, families
from radstudy.imaging.features.measure import Sample
from radstudy.imaging.features.region import Region
from radstudy.report.table import Table
from radstudy.runtime.discovery import import_modules
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Predictor, Predictors, Transform
from radstudy.statistics.models.learners.linear import Linear
from radstudy.statistics.models.parts import Learner, Step, Tuned

__all__ = [
    "Analysis",
    "Binary",
    "Cases",
    "Classes",
    "Column",
    "Dataset",
    "Family",
    "Learner",
    "Linear",
    "Predictor",
    "Predictors",
    "Region",
    "Sample",
    "Step",
    "Survival",
    "Table",
    "Transform",
    "Tuned",
    "ValidatedStudy",
    "Workers",
    "check_part",
]

# Ours take their names first, so that it is always the newcomer that is refused.
import_modules("radstudy.statistics")
import_modules("radstudy.analyses")
families()
