"""Applies `cohort.rename`, `cohort.missing` and `cohort.recode`, in that order, to a table."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from radstudy.cohort.cells import (
    category_key,
    cleaned,
    is_missing,
    name_key,
    number_in,
    number_text,
)
from radstudy.cohort.problems import Problems
from radstudy.cohort.settings import Cell, CohortSettings
from radstudy.cohort.sheet import Sheet
from radstudy.cohort.values import (
    codes_among_compared,
    comparison,
    comparisons,
    holding,
    literally_holding,
    require_present,
)
from radstudy.runtime.errors import Problem, RadstudyError, suggestion
from radstudy.runtime.toml import toml_line

_EVERY_COLUMN = "*"


def mended(sheet: Sheet, settings: CohortSettings, first_may_be_id: bool = False) -> Sheet:
    """A freshly read table as the study sees it."""
    renamed = _renamed(sheet, settings.rename)
    missing = _missing(settings)
    if codes := missing.pop(_EVERY_COLUMN, ()):
        ids = {renamed.position(name) for name in settings.identity_columns if name in renamed}
        if first_may_be_id and not (settings.id and settings.id in renamed):
            ids.add(0)
        renamed = _blanked(renamed, codes, spared=ids)  # a patient may be number 999
    changes: list[tuple[str, Mapping[Any, Cell]]] = [
        (name, dict.fromkeys(values, "")) for name, values in missing.items()
    ]
    for name, new_values in [*changes, *settings.recode.items()]:
        if name in renamed:
            renamed = _recoded(renamed, name, new_values)
        elif name in sheet:
            renamed = _recoded(renamed, renamed.columns[sheet.position(name)], new_values)
    vouched = frozenset(
        (name_key(name), category_key(old))
        for name, new_values in settings.recode.items()
        for old, new in new_values.items()
        if category_key(old) == category_key(str(new))
    )
    return replace(renamed, vouched=vouched)


def _missing(settings: CohortSettings) -> dict[str, Sequence[Cell]]:
    given = settings.missing
    return {**given} if isinstance(given, dict) else {_EVERY_COLUMN: given}


def _renamed(sheet: Sheet, new_names: Mapping[str, str]) -> Sheet:
    changed = {sheet.position(old): new for old, new in new_names.items() if old in sheet}
    if not changed:
        return sheet
    renamed = sheet.renamed(changed.get(place, name) for place, name in enumerate(sheet.columns))
    counts = Counter(map(name_key, renamed.columns))
    for place, new in changed.items():
        if counts[name_key(new)] > 1:
            line = toml_line("rename", {sheet.columns[place]: new, new: f"other {new}"})
            raise RadstudyError(
                f"cohort.rename gives {sheet.name} two columns named '{new}'. Rename the other "
                f"too: {line}"
            )
    return renamed


def _blanked(sheet: Sheet, codes: Sequence[Cell], spared: Collection[int]) -> Sheet:
    """Empty the cells that hold one of `codes`. The numbers of a wide table change in place."""

    def blank(texts: Sequence[str]) -> Sequence[str]:
        is_code = literally_holding([cleaned(text) for text in texts], codes)
        return ["" if gone else text for text, gone in zip(texts, is_code, strict=True)]

    cells = sheet.cells
    texts = {place: blank(column) for place, column in cells.texts.items()}
    texts |= {place: cells.column(place) for place in spared}
    oddities = {
        place: {row: text for row, text in zip(odd, blank([*odd.values()]), strict=True) if text}
        for place, odd in cells.oddities.items()
    }
    for code in codes:
        if (number := number_in(str(code))) is not None:
            cells.numbers[cells.numbers == number] = np.nan
    return replace(sheet, cells=replace(cells, texts=texts, oddities=oddities))


def _recoded(sheet: Sheet, column: str, new_values: Mapping[Any, Cell]) -> Sheet:
    """Each cell changes once: by the key that spells it, or else by the first that it fits."""
    position, written = sheet.position(column), sheet.written(column)
    texts = {
        old: number_text(new) if isinstance(new, float) else str(new)
        for old, new in new_values.items()
    }
    spelled = {category_key(str(old)): new for old, new in texts.items()}
    cells = [
        spelled.get("" if is_missing(c) and "" in spelled else category_key(c)) for c in written
    ]
    if any(texts[old] for old in comparisons(sheet, column, list(texts))):
        unspelled = sheet.where(np.array([cell is None for cell in cells]))
        Problems(codes_among_compared(unspelled, column)).stop_if_any()
    for old in filter(comparison, texts):
        for row in np.flatnonzero(holding(sheet, column, [old])).tolist():
            cells[row] = texts[old] if cells[row] is None else cells[row]
    changed = [old if new is None else new for old, new in zip(written, cells, strict=True)]
    return replace(
        sheet, cells=replace(sheet.cells, texts={**sheet.cells.texts, position: changed})
    )


def absent_columns(settings: CohortSettings, columns: Collection[str]) -> list[str]:
    """A problem for each column that is to be mended, and is not among the tables' `columns`."""
    own = set(map(name_key, columns))
    known = own | set(map(name_key, settings.rename.values())) | {_EVERY_COLUMN}
    return [
        Problem(
            f"cohort.{key}: there is no column '{name}'. {suggestion(name, filter(None, columns))}",
            key=f"cohort.{key}",
        )
        for key, names, among in (
            ("rename", settings.rename, own),
            ("missing", _missing(settings), known),
            ("recode", settings.recode, known),
        )
        for name in names
        if name_key(name) not in among
    ]


def absent_values(sheet: Sheet, settings: CohortSettings) -> list[Problem]:
    """A problem for each value that is to be mended, and that the unmended `sheet` lacks."""
    problems, renamed = Problems(), _renamed(sheet, settings.rename)
    for name, new_values in settings.recode.items():
        if name in (table := renamed if name in renamed else sheet):
            named = holding(table, name, [*new_values, *new_values.values()])
            with problems.collecting("cohort.recode"):
                require_present(table, name, "cohort.recode", list(new_values), named)
    for code in filter(comparison, _missing(settings).get(_EVERY_COLUMN, ())):
        if not any(literally_holding(cells, [code]).any() for cells in sheet.cells.texts.values()):
            problems.add(
                f"cohort.missing: no cell of {sheet.name} reads '{code}'. To compare, name the "
                f"column: {toml_line('missing', {'column': code})}",
                key="cohort.missing",
            )
    return problems.found
