"""The two prognosis presets, with their long loops cut short."""

import tomllib
from importlib.resources import files


def quick_preset(name):
    """The preset's `model`, `validation` and `analyses`, as sections of a study file."""
    preset = tomllib.loads(
        (files("radstudy.study.file") / "presets" / f"{name}.toml").read_text("utf-8")
    )
    model, analyses = preset["model"], preset["analyses"]
    if name == "duman-2024":
        model["tuning_bootstraps"] = 4
        for reducer in model["reducers"]:
            reducer["steps"]["repeats"] = 1
        for learner in model["learner"][1:]:
            learner["trees"] = 10
    else:
        model["learner"]["values"] = 5
        search = {"ranking": {"k": 3, "splits": 20}, "splits": 2}
        analyses[-1] = {"name": "score-comparison", "search": search}
    return {"model": model, "validation": preset["validation"], "analyses": analyses}
