"""Asks about columns that can be read, but may not mean what they seem to."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np

from radstudy.cohort.cells import is_unknown
from radstudy.cohort.settings import CohortSettings
from radstudy.cohort.sheet import Sheet
from radstudy.cohort.synonyms import extends, may_be_one
from radstudy.cohort.table import FeatureTable
from radstudy.runtime.arrays import Bools, Floats
from radstudy.runtime.errors import listing
from radstudy.runtime.toml import toml_line

AGE_COLUMN = re.compile(r"(?<![a-z])age(?![a-z])", re.IGNORECASE)
SEX_COLUMN = re.compile(r"(?<![a-z])(sex|gender)(?![a-z])", re.IGNORECASE)

_CODE = re.compile(r"-1|-?(9+(\.9+)?|9+[678]|88+|77+|666+)")  # as registries write "not known"
_FEATURE_CODES = [sign * (10**digits - 1) for sign in (1, -1) for digits in range(3, 10)]
_OLDEST = 125
_FEW_TEXTS = 5
_MOST_SINGLE_TEXTS = 15  # categories that only one patient has


def training_doubts(
    sheet: Sheet, settings: CohortSettings, table: FeatureTable, patients: Sequence[str]
) -> Iterator[str]:
    """The questions on a study's predictors, site and subgroups. `table` has the sheet's rows."""
    identity = sheet.spellings(settings.identity_columns)
    has_code = np.isin(np.fmax.reduce(table.values), _FEATURE_CODES)
    has_code |= np.isin(np.fmin.reduce(table.values), _FEATURE_CODES)
    for column, values, coded in zip(table.columns, table.values.T, has_code, strict=True):
        if column.clinical and sheet.spellings([column.name]) & identity:
            yield f"cohort.clinical lists {column.name}, which names the patient. Take it out."
        elif column.categories:
            yield from _category_doubts(sheet, column.name, patients)
        elif column.clinical or coded:
            yield from placeholder_doubts(sheet, column.name, values)
    for name in dict.fromkeys(filter(None, [settings.site, *settings.subgroups])):
        if name in sheet:
            yield from _group_doubts(sheet, name, len(set(patients)), name == settings.site)


def _group_doubts(sheet: Sheet, column: str, patient_count: int, is_site: bool) -> Iterator[str]:
    groups = commonest_first(sheet, column)
    if len(groups) > max(_FEW_TEXTS, 0.8 * patient_count):
        yield (
            f"{sheet.name}: column '{column}' has {len(groups)} different values for "
            f"{patient_count} patients, so it forms no groups. Group its values with "
            f"cohort.recode, or take it out of cohort.{'site' if is_site else 'subgroups'}."
        )
        return
    pairs = combinations(groups, 2)
    alike = [pair for pair in pairs if may_be_one(*pair) or (is_site and extends(*pair))]
    yield from _ask_if_one(sheet, column, alike)


def commonest_first(sheet: Sheet, column: str, rows: Bools | None = None) -> list[str]:
    """The categories of a column, or of some of its rows."""
    cells = np.array(sheet.categories(column), dtype=object)
    return [
        cell for cell, _ in Counter(cells if rows is None else cells[rows]).most_common() if cell
    ]


def _category_doubts(sheet: Sheet, column: str, patients: Sequence[str]) -> Iterator[str]:
    held = {
        (cell, who) for cell, who in zip(sheet.categories(column), patients, strict=True) if cell
    }
    counts = Counter(cell for cell, _ in held)
    singles = sum(count == 1 for count in counts.values())
    if (len(counts) > _FEW_TEXTS and 2 * len(counts) >= len(held)) or singles > _MOST_SINGLE_TEXTS:
        yield (
            f"{sheet.name}: column '{column}' is free text, with {len(counts)} different values "
            f"for {len({who for _, who in held})} patients. A model cannot learn from it, and "
            "would store every text. Group its values with cohort.recode, or add to [cohort]: "
            + toml_line("exclude", [column])
        )
        return
    categories = commonest_first(sheet, column)
    alike = [pair for pair in combinations(categories, 2) if may_be_one(*pair)]
    known = [cell for cell in categories if not is_unknown(cell)]
    words = [cell for cell in known if cell.isalpha()]
    codes = [cell for cell in known if cell.isdecimal() and len(cell) == 1]
    if not alike and words and codes:  # two notations, such as 1 and 2 beside M and F
        alike = list(zip(words, codes, strict=False))
    if not alike and SEX_COLUMN.search(column):
        alike = [(known[0], cell) for cell in known[2:]]
    yield from _ask_if_one(sheet, column, alike)


def left_aside_doubts(sheet: Sheet, column: str, named: Bools, rest: Bools) -> Iterator[str]:
    """Asks where a value among the `rest` of the rows may be one that the study has named."""
    pairs = product(commonest_first(sheet, column, named), commonest_first(sheet, column, rest))
    yield from _ask_if_one(sheet, column, [pair for pair in pairs if may_be_one(*pair)])


def _ask_if_one(sheet: Sheet, column: str, pairs: Sequence[tuple[str, str]]) -> Iterator[str]:
    merges: dict[str, str] = {}
    for kept, other in pairs:
        if not (sheet.is_vouched_for(column, kept) or sheet.is_vouched_for(column, other)):
            merges.setdefault(other, merges.get(kept, kept))
    if merges:
        found = listing(f"'{kept}' and '{other}'" for other, kept in merges.items())
        yield (
            f"{sheet.name}: in column '{column}', {found} may be one thing. It holds "
            f"{sheet.tally(column)}. If so, add to [cohort]: "
            f"{toml_line('recode', {column: merges})}. If they differ: "
            + toml_line("recode", {column: {cell: cell for cell in merges}})
        )


def placeholder_doubts(sheet: Sheet, column: str, values: Floats) -> Iterator[str]:
    """Asks about a number such as 999 or -1, where it stands apart from the column's others."""
    distinct = np.unique(values[~np.isnan(values)])
    is_code = np.array([bool(_CODE.fullmatch(f"{value:.12g}")) for value in distinct], dtype=bool)
    rest = distinct[~is_code]
    if len(rest) < 2:
        return
    spread = (rest[-1] - rest[0]) * np.where(distinct < 100, 2, 1)  # 9 and 99 are often real
    below = (distinct < 0) & ((rest[0] >= 0) | (distinct < rest[0] - spread))
    apart = is_code & (below | ((distinct > 0) & (distinct > rest[-1] + spread)))
    in_years = not re.search("(?i)month|week|day", column)
    if AGE_COLUMN.search(column) and in_years and np.median(rest) < _OLDEST:
        apart |= distinct > _OLDEST
    texts = [f"{value:.12g}" for value in distinct[apart]]
    if texts := [text for text in texts if not sheet.is_vouched_for(column, text)][:8]:
        usual = distinct[~apart]
        yield (
            f"column '{column}' has {listing(texts)}, apart from its other values ({usual[0]:g} to "
            f"{usual[-1]:g}). If that means missing, add to [cohort]: "
            f"{toml_line('missing', {column: texts})}. If it is real: "
            + toml_line("recode", {column: {text: text for text in texts}})
        )
