"""Who is who in a DICOM export, their pseudonyms, and the key and lookup that lead back to them."""

import hmac
import secrets
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

import pandas as pd

from radstudy.cohort.cells import cleaned
from radstudy.cohort.problems import ASIDE
from radstudy.cohort.sheets import read_sheet
from radstudy.imaging.images.dicom.files import DicomFile, Person
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.files import read_bytes

_LETTERS = "bcdfghjkmnpqrstvwxz"  # no digits and no vowels: a pseudonym is never a date or a word
_SHORTEST_KEY = 16
_LOOKUP_NEEDS = ("id", "patient", "file", "source_patient", "source_path")
_MOST_SHOWN = 5


def read_secret(key_file: Path) -> bytes:
    """The key in the file, or a new one if there is no file."""
    if not key_file.exists():
        return secrets.token_hex(32).encode()
    secret = read_bytes(key_file).strip()
    if len(secret) < _SHORTEST_KEY:
        raise RadstudyError(
            f"the key in {key_file} could be guessed: it needs {_SHORTEST_KEY} characters"
        )
    return secret


def pseudonym(secret: bytes, identifier: str, length: int) -> str:
    signature = hmac.digest(secret, identifier.encode(), "sha256")
    return "".join(_LETTERS[byte % len(_LETTERS)] for byte in signature[:length])


def patient_pseudonyms(
    files: Iterable[DicomFile], secret: bytes, by: str | None, lookup: pd.DataFrame
) -> dict[DicomFile, str]:
    """The patient of each file. By default an id is one, unless that would join two people."""
    if by not in (None, "id", "id-and-name"):
        raise RadstudyError(f"--patients-by must be id or id-and-name, not '{by}'")
    sharing: dict[str, list[DicomFile]] = {}
    for file in files:
        sharing.setdefault(file.patient or file.study, []).append(file)
    earlier: dict[str, set[Person]] = {}
    for patient, written in zip(lookup["patient"], lookup["source_person"], strict=True):
        earlier.setdefault(patient, set()).add(_person_from(written))
    found: dict[DicomFile, str] = {}
    for own_id, own in sharing.items():
        patient, people = pseudonym(secret, own_id, 12), {file.person for file in own}
        if by is None:
            _require_one_person(own_id, people | earlier.get(patient, set()))
        names = dict.fromkeys(people, patient)
        if by == "id-and-name":
            whole = {one: written_person(_fullest(one, people)) for one in people}
            names = {one: pseudonym(secret, f"{own_id}\n{whole[one]}", 12) for one in people}
        found |= {file: names[file.person] for file in own}
    return found


def _may_be_one(first: Person, second: Person) -> bool:
    """A header may leave a field empty, or leave out a middle name."""
    return all(a[: len(b)] == b[: len(a)] for a, b in zip(first, second, strict=True))


def _are_one(people: Iterable[Person]) -> bool:
    return all(_may_be_one(*pair) for pair in combinations(people, 2))


def _fullest(person: Person, people: set[Person]) -> Person:
    """With what its header leaves out, if only one of the `people` fits."""
    fitting = [other for other in people if _may_be_one(person, other)]
    if not _are_one(fitting):
        return person
    return Person(*(max(field, key=len) for field in zip(*fitting, strict=True)))


def _require_one_person(own_id: str, people: set[Person]) -> None:
    if not _are_one(people):
        listed = "".join(
            f"{ASIDE}{own_id}: {written_person(one)}" for one in sorted(people)[:_MOST_SHOWN]
        )
        raise RadstudyError(
            "one patient id has different names, birth dates, sexes or issuers, in this export or "
            "in the lookup. If they are different people, add --patients-by id-and-name. If each "
            f"id is one person, add --patients-by id.{listed}"
        )


def written_person(person: Person) -> str:
    return "/".join(" ".join(words) for words in person)


def _person_from(written: str) -> Person:
    return Person(*(tuple(field.split()) for field in written.split("/")[: len(Person._fields)]))


def read_lookup(path: Path | None) -> pd.DataFrame:
    """The rows that a lookup has so far, as text, with any columns that its owner added."""
    columns: dict[str, list[str]] = {name: [] for name in _LOOKUP_NEEDS}
    if path is not None and path.is_file() and path.stat().st_size:
        refusal = (
            f"{path} exists, and is not a lookup as convert writes it, so it cannot be added to. "
            "Name another file."
        )
        try:
            sheet = read_sheet(path, _LOOKUP_NEEDS)
            columns = {name: sheet.written(name) for name in sheet.columns}
        except RadstudyError as error:
            raise RadstudyError(refusal) from error
        if not set(_LOOKUP_NEEDS) <= set(columns) or sheet.lines[0] > 2:  # notes above the header
            raise RadstudyError(refusal)
    return pd.DataFrame(columns).assign(source_person=columns.get("source_person", ""))


def added_to(lookup: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The lookup, and below it the rows that it does not have yet."""
    rows = rows.astype("string").fillna("").map(cleaned)
    shared = [name for name in rows if name in lookup and name != "source_person"]
    known = set(lookup[shared].itertuples(index=False, name=None))
    is_new = [row not in known for row in rows[shared].itertuples(index=False, name=None)]
    columns = list(dict.fromkeys([*rows, *lookup]))
    return pd.concat([lookup.astype("string"), rows[is_new].astype("string")])[columns]
