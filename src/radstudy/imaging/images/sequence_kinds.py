"""Which sequence a scan is: by its header and BIDS entities first, and by its free text second.

A wrong kind is worse than none. Where the two disagree, or the words can be read in two ways, the
kind is left open and the doubt is given.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple


class Stated(NamedTuple):
    """What a DICOM header or a BIDS sidecar says about a volume."""

    image_type: tuple[str, ...] = ()
    weighting: str = ""  # DICOM's Acquisition Contrast
    contrast_agent: bool | None = None
    echo_time: float | None = None  # ms
    inversion_time: float | None = None  # ms


class Verdict(NamedTuple):
    kind: str | None = None  # `t1`, `t1ce`, `t2`, `flair`, `adc` and so on
    doubt: str = ""  # why there is no kind, though there seemed to be one


def _word(pattern: str) -> str:
    return rf"(?<![a-z])(?:{pattern})(?![a-z])"


_COMPUTED = ""  # a picture made from a sequence, which is none of them itself
_BY_WORDS = [  # the first that fits
    ("localiser", r"locali[sz]|scout|survey|3.?plane"),
    (
        _COMPUTED,
        _word(r"e ?adc|exp|exponential|m(in)?ip|mnip|sub|subtr\w*|pha(se)?|ph|ratio|col(or)? ?fa"),
    ),
    ("adc", r"adc|apparent diff"),
    ("fa", _word("fa") + r"(?! ?\d)"),  # with a number, it is a flip angle
    ("cbv", r"cbv(?![a-z])"),
    (_COMPUTED, r"t[12] ?(map|rho)|" + _word(r"maps?|mapping|r?cbf|mtt|ttp|tmax|ktrans|stir|pdw?")),
    ("perfusion", r"perf|" + _word("dsc|dce|p?c?asl|pwi")),
    ("dwi", r"dwi|dti|diff|trace"),
    ("swi", r"(?<![a-z])swi|swan|t2 ?(\*|star)"),
    ("t1", r"(?<![a-z])(3d|[cse]|ce|gd|pre|post|ax|sag|cor)?t1(?![0-9])|mp ?rage|spgr|bravo"),
    ("flair", r"flair|t2f(?![a-z])|da(rk)?.?fl(uid)?(?![a-z])|tirm"),
    ("t2", r"(?<![a-z])t2(?![0-9])"),
]
_BY_IMAGE_TYPE = [
    (
        _COMPUTED,
        r"EADC|EXP|P|PHASE( MAP)?|REAL|I|IMAGINARY|F|FAT|SUB|SUBTRACTION|(.* )?M(I?N)?IP.*",
    ),
    (_COMPUTED, r"MAXIMUM|MINIMUM|T[12](_STAR)?[ _]MAP|R?CBF|RELCBF|MTT|TTP"),
    ("adc", r"ADC( MAP)?"),
    ("fa", r"FA"),
    ("cbv", r"(R|REL)?CBV"),
    ("dwi", r"TRACEW"),
]
_BY_WEIGHTING = {
    "T1": "t1",
    "T2": "t2",
    "FLUID_ATTENUATED": "flair",
    "DIFFUSION": "dwi",
    "PERFUSION": "perfusion",
}
_FINER = {  # what a series with one of these weightings may also be
    "t1": ("perfusion", "swi"),
    "t2": ("flair", "swi", "dwi", "adc", "fa", "perfusion"),
    "flair": ("t1",),
    "dwi": ("adc", "fa"),
    "perfusion": ("cbv",),
}
_LONG_ECHO = 50  # ms: T1 weighting needs a shorter one, and T2 weighting by spin echo a longer one
_FLUID_NULLED = 1400  # ms: the shortest inversion time of a T2-weighted FLAIR

_ENTITY = re.compile(r"(?<![^\W_])(sub|ses|task|run|space|ce|part|echo)-([a-z0-9]*)", re.IGNORECASE)
_BIDS_NAME = re.compile(
    r"(?<![^\W_])(?:sub|ses|task|run|space|ce|part|echo|acq|rec|desc)-[A-Za-z0-9 ]*_([A-Za-z0-9]+)$"
)

# "Post", "pre", "no" and "with" speak of contrast only if that is their object, or they have none.
_AGENT = (
    r"c|ce|cm|km|mdc|gd|gad\w*|con|contr(ast\w*)?|kontrast\w*|inj\w*|iv|enh|enhanced|dotarem"
    r"|magnevist|multihance|prohance|omniscan|clariscan"
)
_AFTER, _BEFORE, _WITH = "post|pst|after|apres|nach", "pre|prae|before|vor", "with|mit|avec"
_WITHOUT = "no|non|un|wo|without|sans|ohne|sin|sem|senza|zonder"
_NATIVE = r"nativ\w*|plain|nc|t1n"
_PLANE = r"ax\w*|tra|trans\w*|sag\w*|cor|coron\w*|obl\w*"
_TECHNIQUE = (
    r"\d+|[a-z]|t1w?|fs|fat\w*|sat|sp[ai]+r|[tf]?se|[tf]fe|gre|ir"
    r"|mp|rage|mprage|f?spgr|bravo|space|cube|vibe|fl|flair|mpr|iso|mm|thin|nd|brain|head|volume"
    r"|bias|reg|rfmt|reformat\w*|sense"
)
_NOT_CONTRAST = (
    r"op\w*|surg\w*|resect\w*|biops\w*|rt|radi\w*|srs|chemo\w*|treat\w*|tx|therap\w*|proc\w*"
    r"|erior|fossa"
)
_JOINED = re.compile(
    rf"(t1w?)({_AGENT}|(?:post|pre)\w*)|(post|pre)(\w+)|({_WITHOUT})({_AGENT})|(mprage)(\w+)"
)


def judge_sequence(name: str, stated: Stated = Stated()) -> Verdict:  # noqa: B008
    """The kind of a scan, given its description or its file's name."""
    entities = {key.lower(): value.lower() for key, value in _ENTITY.findall(name)}
    suffix = _BIDS_NAME.search(name)
    if suffix:
        name = _ENTITY.sub(" ", name)
    else:  # "CE-T1" is no entity, but a folder may still be named for a subject or session
        name, entities = re.sub(r"(?<![^\W_])(sub|ses)-[A-Za-z0-9]*", " ", name), {}
    named = _by_words(suffix[1]) if suffix else None
    named = _by_words(name) if named in (None, "dwi") else named
    if entities.get("part", "mag") != "mag":
        named = _COMPUTED
    verdict = _weighting(named, stated)
    if verdict.kind != "t1":
        return verdict
    given = stated.contrast_agent
    if "ce" in entities:
        label = entities["ce"]
        given = names_an_agent(label) and False not in _contrast_claims(label)
    claims = _contrast_claims(name)
    plain = (claims | {given}) - {None}
    if len(plain) > 1:
        return Verdict(doubt="it is said both to have contrast and to have none")
    if not plain and claims:
        return Verdict(doubt="its name may or may not mean that it has contrast")
    return Verdict("t1ce" if True in plain else "t1")


def sequence_kind(name: str) -> str | None:
    return judge_sequence(name).kind


def names_a_sequence(name: str) -> bool:
    """Whether a name speaks of any sequence, be it doubtful or a picture made from one."""
    return _by_words(name) is not None


def names_an_agent(text: str) -> bool:
    """Whether a header's field for the contrast agent holds one, and not a way to say 'none'."""
    text = text.casefold()
    is_denial = re.match(rf"({_WITHOUT}|{_NATIVE}|n|na|none|nil|off|false|kein\w*)\b", text)
    return not is_denial and not re.fullmatch(r"[\W0]*(ml|cc)?", text)


def stated_in_sidecar(sidecar: Mapping[str, Any]) -> Stated:
    agent = sidecar.get("ContrastBolusIngredient") or sidecar.get("ContrastBolusAgent") or ""
    image_type = sidecar.get("ImageType")
    times = (sidecar.get(key) for key in ("EchoTime", "InversionTime"))
    return Stated(
        tuple(map(str, image_type)) if isinstance(image_type, list) else (),
        "",
        names_an_agent(str(agent)) or None,
        *(1000 * time if isinstance(time, int | float) else None for time in times),
    )


def _by_words(name: str) -> str | None:
    text = re.sub(r"[\s_./-]+", " ", name.casefold())
    kind = next((kind for kind, pattern in _BY_WORDS if re.search(pattern, text)), None)
    if kind == "t1" and re.search(r"(?<![a-z])t2(?![0-9])", text):
        return _COMPUTED  # one registered to, or divided by, the other
    return kind


def _weighting(named: str | None, stated: Stated) -> Verdict:
    """The kind but for contrast, from what the name suggests and what the header states."""
    if named == "localiser":
        return Verdict(named)
    for kind, pattern in _BY_IMAGE_TYPE:
        if any(re.fullmatch(pattern, word) for word in stated.image_type[2:]):
            return Verdict(None if named == _COMPUTED else kind or None)
    declared = _BY_WEIGHTING.get(stated.weighting)
    if named == _COMPUTED or not (kind := named or declared or ""):
        return Verdict()
    if declared not in (None, kind) and kind not in _FINER[declared or ""]:
        return Verdict(doubt=f"its name says {kind}, but its header says {declared}")
    echo, inversion = stated.echo_time or 0, stated.inversion_time or 0
    if kind == "t2" and echo >= _LONG_ECHO and inversion >= _FLUID_NULLED:
        return Verdict("flair")
    misfits = {
        "t1": echo >= _LONG_ECHO,
        "t2": 0 < echo < _LONG_ECHO or inversion > 0,
        "flair": 0 < echo < _LONG_ECHO or 0 < inversion < _FLUID_NULLED,
    }
    if misfits.get(kind):
        return Verdict(doubt=f"its echo or inversion time is not that of a {kind}")
    return Verdict(kind)


def _contrast_claims(name: str) -> set[bool | None]:
    """What each phrase of a name says of contrast: with, without, or None if it is unclear."""
    words, claims = _words(name), set[bool | None]()
    qualifiers = f"{_AFTER}|{_BEFORE}|{_WITH}|{_WITHOUT}"
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        stands_alone = re.fullmatch(f"|and|{qualifiers}|{_PLANE}", after)
        if word == "c" and not re.fullmatch(f"t1w?|{qualifiers}", before):
            claims.add(None)
        elif re.fullmatch(_AGENT, word):
            if not re.fullmatch(_AGENT, before):  # as in "without IV contrast"
                claims.add(after != "none" and not re.fullmatch(f"{_BEFORE}|{_WITHOUT}", before))
        elif re.fullmatch(_NATIVE, word):
            claims.add(False)
        elif re.fullmatch(f"{_AGENT}|{_NOT_CONTRAST}", after):
            continue
        elif re.fullmatch(f"{_AFTER}|{_BEFORE}", word):
            says_after = bool(re.fullmatch(_AFTER, word))
            if before != "interval" and (stands_alone or re.fullmatch(_TECHNIQUE, after)):
                claims.add(says_after)
            elif says_after:
                claims.add(None)
        elif re.fullmatch(f"{_WITH}|{_WITHOUT}", word) and stands_alone:
            claims.add(bool(re.fullmatch(_WITH, word)))
    return claims


def _words(name: str) -> list[str]:
    """The words of a name, with signs spelled out and words that were run together parted."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold()
    for sign, spelled in (
        (r"(?<![a-z])c.?spine|(?<![a-z\d])\d+ ?cm", " "),
        (r"(?<![a-z\d])\d+[ _]?(h|hrs?|hours?|days?|w(ee)?ks?|mo|months?)(?![a-z])", " interval "),
        (r"(?<![a-z])w[/_ ]?o(?![a-z])", " wo "),
        (r"(?<![a-z0-9])(?<!t1[ _])w(?![a-z])|w/|(?<=[ _])w(?=[ _]+wo )", " with "),
        (r"\+[ _]*(c(?![a-z])|$)|(?<![a-z])c ?\+", " with contrast "),
        (rf"(?<![a-z])({_AGENT})-(?![^\W_])|(?<![^\W_])-({_AGENT})(?![a-z])", " no contrast "),
        (r"(?=t1)", " "),
    ):
        text = re.sub(sign, spelled, text)
    words: list[str] = []
    for word in re.findall(r"t1[^\W\d_]*|[^\W\d_]+|\d+", text):
        words += _parted(word)
    return words


def _parted(word: str) -> list[str]:
    joined = _JOINED.fullmatch(word)
    if joined is None:
        return [word]
    first, rest = filter(None, joined.groups())
    return [first, *_parted(rest)]
