"""Writes TOML with comments, questions and lines that are switched off."""

import json
import re
from textwrap import wrap


class Writer:
    """The lines of a TOML file. Users' text stays a string or a comment."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.questions: list[str] = []

    def section(self, name: str, active: bool = True) -> None:
        self.lines += ["", f"{'' if active else '# '}[{name}]"]

    def comment(self, text: str) -> None:
        printable = "".join(letter if letter.isprintable() else " " for letter in text)
        self.lines += [f"# {line}" for line in wrap(printable, 98, break_on_hyphens=False)]

    def ask(self, question: str) -> None:
        self.questions.append(question)
        self.comment(f"TO DO: {question}")

    def key(self, name: str, value: object, note: str = "", active: bool = True) -> None:
        line = f"{'' if active else '# '}{_key(name)} = {as_toml(value)}"
        self.lines.append(f"{line}  # {note}" if note else line)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else as_toml(name)


def as_toml(value: object) -> str:
    """On one line, which TOML's writers do not offer for tables."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(k)} = {as_toml(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
