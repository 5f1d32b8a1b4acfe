"""The `[model]` section of the study file."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializeAsAny

from radstudy.runtime.discovery import import_modules
from radstudy.runtime.errors import RadstudyError, suggestion
from radstudy.runtime.settings import Settings, Several
from radstudy.statistics.models.parts import Learner, Part, Step
from radstudy.statistics.models.pipeline import Pipeline
from radstudy.statistics.models.steps.encode import Encode
from radstudy.statistics.tuning.search import Search


def load_parts() -> None:
    """Import every module that may define a step, a learner or a stored kind."""
    import_modules("radstudy.statistics.models")
    import_modules("radstudy.statistics.tuning")


def named_part(
    kind: str, known: Mapping[str, type[Part]], load: Callable[[], None] = load_parts
) -> BeforeValidator:
    """A part is written as its name, or as a table with its name and settings."""

    def build(given: Any) -> Any:
        if isinstance(given, Part):
            return given
        load()
        table = given if isinstance(given, Mapping) else {"name": given}
        name = str(table.get("name", ""))
        if name not in known:
            raise ValueError(f"there is no {kind} named '{name}'. {suggestion(name, known)}")
        return known[name].model_validate(table)

    return BeforeValidator(build)


NamedStep = Annotated[SerializeAsAny[Step], named_part("step", Step.known)]
NamedLearner = Annotated[SerializeAsAny[Learner], named_part("learner", Learner.known)]


class ModelSettings(Settings):
    """The recipe that is fitted afresh in every split."""

    steps: Several[NamedStep] = Field(default=("impute", "rank"), validate_default=True)
    """Applied in order. A list of values for a setting is tuned."""
    learner: Several[NamedLearner] = Field(
        default=("elastic-net",), validate_default=True, min_length=1
    )
    """With several, the choice among them is made on the training rows too."""
    tuning_folds: int = Field(default=5, ge=2)
    """The folds of the cross-validation inside each training set."""

    def recipe(self, outcome: str) -> Search:
        for part in (*self.steps, *self.learner):
            if outcome not in part.outcomes:
                raise RadstudyError(f"model: '{part.name}' cannot be used with a {outcome} outcome")
        steps = (Encode(), *self.steps)
        return Search([Pipeline(steps, learner) for learner in self.learner], self.tuning_folds)
