"""The analysis of every study: the model and its baselines, on the same splits."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from radstudy.cohort.outcomes import Survival
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.workers import Workers
from radstudy.statistics.protocols import tables
from radstudy.statistics.protocols.baselines import baseline_datasets, baseline_recipe
from radstudy.statistics.protocols.findings import Findings
from radstudy.statistics.protocols.performance import add_performance
from radstudy.statistics.protocols.protocol import (
    Analysis,
    Design,
    Protocol,
    SplitFit,
    protocols_for,
)
from radstudy.statistics.validation.engine import evaluate
from radstudy.statistics.validation.plans import scarcest_count

# With fewer in the rarer class, or fewer events, even a fixed model's score is uncertain by ±0.1.
_FEWEST_TO_TRUST = 50


def analyse(design: Design, asked: Sequence[Protocol], workers: Workers) -> Analysis:
    """Validate and fit the model, then run the automatic protocols and those `asked` for."""
    data, ids, seed = design.data, design.ids, design.seed
    kind = data.outcome.kind
    recipe, plan = design.model.recipe(kind), design.validation.plan(data, seed)
    main = evaluate(recipe, data, plan, seed, keep=SplitFit.of, workers=workers)
    evaluations = {"main": main}
    for name, columns in baseline_datasets(data, design.volume).items():
        evaluations[name] = evaluate(baseline_recipe(kind), columns, plan, seed, keep=SplitFit.of)
    (final,) = workers.map(partial(recipe.fit, data), [derive_seed(seed, "final")], "Locking")

    findings = Findings()
    if (scarcest := scarcest_count(data)) < _FEWEST_TO_TRUST:
        counted = "have an event" if kind == "survival" else "are in the rarer class"
        findings.warnings.append(
            f"The cohort is too small to trust: only {scarcest} patients {counted}, and a "
            f"dependable estimate needs at least {_FEWEST_TO_TRUST}. Treat this as a pilot."
        )
    add_performance(findings, evaluations, design.validation.scheme)
    findings.add(
        "predictions", pd.concat([tables.predictions(n, e, ids) for n, e in evaluations.items()])
    )
    findings.add("cohort", tables.cohort(data))
    if (terms := tables.coefficients(final, data.columns)) is not None:
        findings.add("coefficients", terms)
    if isinstance(data.outcome, Survival):
        findings.add("kaplan_meier", tables.risk_group_curves(main, data.outcome))
    else:
        findings.add("roc", pd.concat([tables.mean_roc(n, e) for n, e in evaluations.items()]))
    analysis = Analysis(design, plan, evaluations, final, findings)
    for protocol in protocols_for(design, asked):
        protocol.run(analysis, workers)
    return analysis
