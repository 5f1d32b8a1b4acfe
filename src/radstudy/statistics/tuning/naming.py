"""How the study file names steps and learners."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from radstudy.runtime.discovery import import_modules, load_plugins
from radstudy.runtime.errors import suggestion
from radstudy.statistics.models.parts import Learner, Part, Step


def load_parts() -> None:
    """Import every module that may define a step, a learner or a stored kind."""
    import_modules("radstudy.statistics.outcomes")
    import_modules("radstudy.statistics.models")
    import_modules("radstudy.statistics.selection")
    load_plugins()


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
