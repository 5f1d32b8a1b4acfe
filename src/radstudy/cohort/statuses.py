"""Which values of a status column may be censored without asking."""

import re

from radstudy.cohort.cells import category_key, folded, number_in
from radstudy.cohort.doubts import commonest_first
from radstudy.cohort.settings import Event
from radstudy.cohort.sheet import Sheet
from radstudy.cohort.synonyms import NO, YES, extends, may_be_one
from radstudy.cohort.values import comparisons, holding, unknown_rows
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.toml import toml_line

# These three must fit a whole value, without its spaces and punctuation.
_CENSORED = re.compile(r"(right)?censored|lost(to)?(followup|fu)?|lt?fu|noevent|eventfree|ned")
_ALIVE = re.compile(
    r"(still)?(alive|living)(andwell|ned|atlast(followup|contact)|with(out|noevidenceof)disease)?"
    r"|not(dead|deceased)"
)
_ALIVE_BUT_ILL = re.compile(r"(alive|living)with(disease|tumou?r|recurrence|progression)|awd")
# This one only raises a question.
_DEATH = re.compile(r"\b(dead|died|death|deceased|expired|dod|doc)\b")
_DISEASE = re.compile(r"progress|recur|relapse|fail|\b(disease|tumou?r|cancer|dod)\b")
_CODE_IN_FRONT = re.compile(r"^\d+\s*[:=.)-]\s*(?=[^\W\d])")  # as in `0:LIVING`


def means_alive(cell: str) -> bool:
    """Whether a status plainly says that the patient was alive, or lost, when last seen."""
    key = _key(cell)
    return any(words.fullmatch(key) for words in (_CENSORED, _ALIVE, _ALIVE_BUT_ILL))


def _key(cell: str) -> str:
    return category_key(_CODE_IN_FRONT.sub("", cell))


def _means_death(cell: str) -> bool:
    return bool(_DEATH.search(folded(cell).replace("_", " "))) and not means_alive(cell)


def likely_causes(cells: list[str]) -> tuple[list[str], list[str]] | None:
    """Of a status's values, those that look like an event and those like a competing one."""
    if cells == ["0", "1", "2"]:
        return ["1"], ["2"]
    ill = [c for c in cells if _DISEASE.search(folded(c)) and not _is_negated(c)]
    dead = [cell for cell in cells if _means_death(cell) and cell not in ill]
    return (ill, dead) if ill and dead else None


def _is_negated(cell: str) -> bool:
    words = folded(cell).replace("-", " ").split()
    return bool({"no", "not", "non", "free", "without"} & set(words))


def _plainly_censored(cell: str, events: list[str]) -> bool:
    key, event_keys = _key(cell), {_key(event) for event in events}
    if key in NO:
        return bool(event_keys & YES) or any(map(_means_death, events))
    if _ALIVE_BUT_ILL.fullmatch(key):  # that is an event, where progression is
        return all(map(_means_death, events))
    return means_alive(cell) or key in {no + event for event in event_keys for no in ("no", "not")}


def _may_be_the_event(cell: str, events: list[str]) -> bool:
    if _key(cell) in YES and any(map(_means_death, events)):
        return True
    is_negated = _is_negated(cell)
    return (_means_death(cell) and not is_negated) or any(
        may_be_one(cell, event) or (extends(cell, event) and not is_negated) for event in events
    )


def require_clear_censoring(sheet: Sheet, event: Event) -> None:
    """Where a study lists no censored values, refuse each that might not be.

    The only other value of a column is censored, unless it looks like the event. Of several, each
    must plainly mean so.
    """
    column, whole, competing = event.column, sheet.whole(), event.competing or ()
    named = (*event.value, *competing)

    def others_in(table: Sheet) -> list[str]:
        rows = ~holding(table, column, named) & ~unknown_rows(table, column)
        return commonest_first(table, column, rows)

    events = commonest_first(whole, column, holding(whole, column, named))
    others, is_alone = others_in(sheet), len(others_in(whole)) == 1
    compares = bool(comparisons(sheet, column, event.value))
    unclear = [
        cell
        for cell in others
        if not (_plainly_censored(cell, events) or (compares and number_in(cell) is not None))
        and (not is_alone or _may_be_the_event(cell, events))
    ]
    if not unclear:
        return
    cells = sheet.categories(column)
    rows = sorted(map(cells.index, unclear))
    listed = event.model_dump(mode="json", exclude_defaults=True)
    as_events = listed | {"value": [*event.value, *unclear]}
    as_censored = listed | {"censored": others}
    rivals = [c for c in unclear if _means_death(c)] or [c for c in unclear if _key(c) not in NO]
    as_competing = listed | {"competing": [*competing, *(rivals or unclear)]}
    if rest := [cell for cell in others if cell not in (rivals or unclear)]:
        as_competing["censored"] = rest
    raise RadstudyError(
        f"{sheet.name}: column '{column}' has {sheet.quote(cells, rows)}, which would count "
        f"as censored but may not be. It holds {sheet.tally(column)}. Put each value in 'value' or "
        "in 'censored'; rows with a value in neither are left out. If they are events: "
        f"{toml_line('event', as_events)}. If they rule the event out, as death does progression: "
        f"{toml_line('event', as_competing)}. If censored: {toml_line('event', as_censored)}"
    )
