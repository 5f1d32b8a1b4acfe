"""The kinds of setting that the tree learners share, and their wording in Methods."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from radstudy.statistics.models.learners.trees.inputs import NO_LIMIT
from radstudy.statistics.models.parts import Learner

Count: TypeAlias = Annotated[int, Field(ge=1, le=NO_LIMIT, strict=True)]
TreeCount: TypeAlias = Annotated[int, Field(ge=1, le=10_000, strict=True)]
Limit: TypeAlias = Count | Literal["unlimited"]
Share: TypeAlias = Annotated[float, Field(gt=0, le=1)]


def as_number(limit: Limit) -> int:
    return NO_LIMIT if limit == "unlimited" else limit


def described(learner: Learner) -> str:
    """Its tunable settings, such as 'trees: 50 or 100; leaf size: 3'."""
    return "; ".join(
        f"{key.replace('_', ' ')}: {' or '.join(map(str, values))}"
        for key, values in learner
        if isinstance(values, tuple)
    )
