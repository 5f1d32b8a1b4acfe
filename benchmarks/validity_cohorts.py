"""Simulated cohorts with a known truth, and the designs that `validity.py` runs."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri, softmax

HORIZON = 12
_FACTORS = 4  # the features are noisy measures of so many traits of a tumour
# Log odds or log hazard ratios for one SD of: age, log volume, and the first trait.
_EFFECTS = {
    "binary": {
        "noise": (0, 0, 0),
        "clinical": (0.7, 0.5, 0),
        "modest": (0.7, 0.5, 0.72),
        "signal": (0.7, 0.5, 0.8),
        "strong": (1.2, 0.8, 2.6),
    },
    "continuous": {  # in standard deviations of what nothing explains
        "noise": (0, 0, 0),
        "clinical": (0.45, 0.3, 0),
        "signal": (0.45, 0.3, 0.5),
        "strong": (1.2, 0.8, 2.0),
    },
    "survival": {
        "noise": (0, 0, 0),
        "clinical": (0.45, 0.3, 0),
        "signal": (0.45, 0.3, 0.5),
        "strong": (0.8, 0.5, 1.4),
    },
}
_EFFECTS["competing"], _EFFECTS["multiclass"] = _EFFECTS["survival"], _EFFECTS["binary"]
SCHEMES = {
    "cv": {},
    "cv-once": {"folds": 10, "repeats": 1},
    "holdout": {"scheme": "holdout"},
    "holdouts": {"scheme": "holdout", "repeats": 20},
    "bootstrap": {"scheme": "bootstrap", "repeats": 40},
    "external": {"scheme": "external", "test_sites": ["S0"]},
    "both-ways": {"scheme": "external", "test_sites": ["S0"], "both_directions": True},
    "site-out": {"scheme": "leave-one-site-out"},
    "validate": {"scheme": "holdout"},  # and then `radstudy.validate`, on as many new patients
}


@dataclass(frozen=True)
class Design:
    outcome: str
    effects: str
    patients: int
    scheme: str = "cv"
    sites: int = 1  # they differ in outcome, and in every feature
    rare: bool = False  # one in ten is positive, or has an event; a number is skewed
    lesions: bool = False  # one to four a patient, alike in features and outcome
    features: int = 12
    name: str = field(init=False)

    def __post_init__(self) -> None:
        words = [self.outcome, self.effects, str(self.patients), self.scheme]
        words += [f"{self.sites}sites"] * (self.sites > 1)
        words += ["skewed" if self.outcome == "continuous" else "1:9"] * self.rare
        words += ["lesions"] * self.lesions + [f"{self.features}features"] * (self.features != 12)
        object.__setattr__(self, "name", " ".join(words))

    def study_file(self, sheet: str) -> str:
        lines = [f'[cohort]\ntable = "{sheet}"\nid = "id"\npatient = "patient"']
        lines += ['clinical = ["age", "marker"]\nvolume = "volume"\nsubgroups = ["marker"]']
        lines += ['feature_columns = ["f*", "volume"]']
        lines += ['site = "site"'] * (self.sites > 1) + ["[outcome]"]
        if self.outcome == "binary":
            lines += ['label = { column = "event", positive = [1] }']
        elif self.outcome == "multiclass":
            lines += ['classes = { column = "event", values = [0, 1, 2] }']
        elif self.outcome == "continuous":
            lines += ['quantity = "value"']
        else:
            others = ", competing = 2" * (self.outcome == "competing")
            lines += [f'event = {{ column = "event", value = 1{others} }}']
            lines += ['time = "time"\nunit = "months"']
            lines += [f"horizons = [{HORIZON}]"]
        lines += ["[validation]"]
        for key, value in SCHEMES[self.scheme].items():
            lines += [f"{key} = {str(value).lower() if value is True else repr(value)}"]
        return "\n".join(lines)

    def cohort(self, random: np.random.Generator, patients: int | None = None) -> pd.DataFrame:
        """A row for each lesion. `marker` is unrelated to all else; `death` is never censored."""
        patients = patients or self.patients
        counts = random.integers(1, 5, patients) if self.lesions else np.ones(patients, int)
        patient = np.arange(patients).repeat(counts)
        rows, site = len(patient), patient % self.sites

        def trait(columns: int) -> np.ndarray:
            shared = random.normal(size=(patients, columns))[patient]
            if not self.lesions:
                return shared
            return 0.8 * shared + 0.6 * random.normal(size=(rows, columns))

        fixed = np.random.default_rng(self.sites)  # the same sites in every cohort
        site_risk = np.linspace(-0.6, 0.6, self.sites) * (self.sites > 1)
        shift = 0.5 * fixed.normal(size=(self.sites, self.features)) + 0.5 * site_risk[:, None]
        age, size, traits = random.normal(size=patients)[patient], trait(1)[:, 0], trait(_FACTORS)
        features = 0.8 * traits[:, np.arange(self.features) % _FACTORS] + 0.6 * trait(self.features)
        risk = np.column_stack([age, size, traits[:, 0]]) @ _EFFECTS[self.outcome][self.effects]
        risk = risk + site_risk[site]
        # Most lesions of a patient share one draw of luck, which leaves each its own chance.
        luck = np.where(
            random.random(rows) < 0.7, random.random(patients)[patient], random.random(rows)
        )
        table = pd.DataFrame(features + shift[site]).add_prefix("f")
        table = table.assign(
            id=np.arange(rows),
            patient=patient,
            site=np.char.add("S", site.astype(str)),
            age=60 + 10 * age,
            marker=random.integers(2, size=patients)[patient],
            volume=np.exp(3 + 0.4 * size),
        )
        if self.outcome == "binary":
            return table.assign(event=(luck < expit(risk - (2.7 if self.rare else 0.3))) * 1)
        if self.outcome == "multiclass":  # the second trait alone marks class 1, the rarest
            second = _EFFECTS[self.outcome][self.effects][2] * traits[:, 1]
            odds = [np.zeros(rows), second - (1.5 if self.rare else 0.4), risk]
            return table.assign(event=(luck > softmax(odds, axis=0).cumsum(axis=0)[:2]).sum(axis=0))
        if self.outcome == "continuous":
            value = risk + ndtri(luck)
            return table.assign(
                event=1, value=10 * np.exp(value / 2) if self.rare else 50 + 8 * value
            )
        death = -np.log(luck) * (300 if self.rare else 18) * np.exp(-risk)
        last_seen = random.uniform(3, 50, patients)[patient]
        if self.outcome == "competing":  # the second trait drives only the competing event
            rate = np.exp(_EFFECTS[self.outcome][self.effects][0] * (age + traits[:, 1])) / 30
            other = random.exponential(size=patients)[patient] / rate
            times = [last_seen, death, other]
            death = np.where(death < other, death, np.inf)
            return table.assign(death=death, time=np.min(times, 0), event=np.argmin(times, 0))
        return table.assign(
            death=death, time=np.minimum(death, last_seen), event=(death <= last_seen) * 1
        )


DESIGNS = [
    Design("binary", "noise", 60),
    Design("binary", "noise", 200, sites=2),
    Design("binary", "clinical", 200),
    Design("binary", "signal", 60),
    Design("binary", "signal", 200),
    Design("binary", "strong", 60),
    Design("binary", "signal", 200, rare=True),
    Design("binary", "signal", 60, lesions=True),
    Design("binary", "signal", 200, sites=30),
    Design("binary", "strong", 60, "holdout"),
    Design("binary", "signal", 200, "holdout", rare=True),
    Design("binary", "clinical", 60, "holdouts", lesions=True),
    Design("binary", "signal", 200, "bootstrap"),
    Design("binary", "signal", 200, "external", sites=2),
    Design("binary", "noise", 200, "site-out", sites=2),
    Design("binary", "signal", 60, "validate", lesions=True),
    Design("survival", "noise", 60),
    Design("survival", "noise", 200, sites=2),
    Design("survival", "clinical", 200, sites=2),
    Design("survival", "signal", 60, lesions=True),
    Design("survival", "signal", 200),
    Design("survival", "signal", 200, rare=True),
    Design("survival", "signal", 150, sites=30),
    Design("survival", "signal", 60, "holdout"),
    Design("survival", "noise", 60, "bootstrap"),
    Design("survival", "signal", 200, "site-out", sites=30),
    Design("survival", "signal", 60, "validate", sites=2),
    Design("survival", "noise", 60, "cv-once", sites=2),
    Design("continuous", "noise", 60),
    Design("continuous", "clinical", 200, sites=2),
    Design("continuous", "signal", 60, lesions=True),
    Design("continuous", "signal", 200, rare=True),
    Design("continuous", "signal", 150, sites=30),
    Design("continuous", "strong", 60, "holdout"),
    Design("continuous", "signal", 60, "bootstrap"),
    Design("continuous", "signal", 200, "site-out", sites=2),
    Design("continuous", "signal", 60, "validate", sites=2),
    Design("multiclass", "noise", 60, sites=2),
    Design("multiclass", "signal", 60, lesions=True),
    Design("multiclass", "signal", 200, "holdout", sites=10, rare=True),
    Design("multiclass", "clinical", 200, "site-out", sites=2),
    Design("multiclass", "strong", 60, "validate"),
    Design("competing", "noise", 60, "cv-once", sites=2),
    Design("competing", "signal", 60, "cv-once", lesions=True),
    Design("competing", "signal", 200, "holdout"),
    Design("competing", "noise", 200, "holdout", sites=10),
    Design("competing", "signal", 60, "validate", sites=2),
    # These had no part in choosing a method.
    Design("binary", "modest", 200),
    Design("binary", "signal", 60, rare=True),
    Design("binary", "clinical", 60, "both-ways", sites=2, features=100),
    Design("survival", "strong", 150, sites=10),
]
