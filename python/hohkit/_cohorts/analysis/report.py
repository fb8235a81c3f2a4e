"""A whole analysis as a report: held-out scores, then features, then decisions, then the network."""

from dataclasses import replace
from typing import Any

import pandas as pd

from hohkit._explain import report as explanation
from hohkit._explain import wording
from hohkit._explain.report import Parts
from hohkit._explain.wording import Preamble
from hohkit._render.report import Figure, Report, Section, Table

from ..association import report as associations
from ..confounders_report import confounding_sections
from ..validation import report as validation
from . import headline
from .extras import Extras

_MOST_COHORT_COLUMNS = 30


def describe(parts: Parts, preamble: Preamble, settings: dict[str, Any], extras: Extras) -> Report:
    selection, roles = parts.selection, extras.associations.settings
    plain = explanation.describe(selection, parts.names, preamble, settings)
    methods = _methods(parts, preamble, settings, extras)
    notes = [
        *extras.notes,
        *plain.notes,
        *associations.notes(extras.associations),
        *(validation.notes(extras.validation) if extras.validation else ()),
    ]
    performance = _performance(extras, preamble.warning)
    features, importance = associations.blocks_of(extras.associations), parts.features(printed=0)
    network = parts.network()
    # Taxa stand for the analysis, and otherwise the network, or else the features of the decisions.
    if headline.p_value_of(preamble, extras) <= headline.LEVEL:
        if extras.associations.is_found.any() and (len(extras.associations.abundances) or not len(selection)):
            features[0] = replace(features[0], is_main=True)
        elif len(selection) and not isinstance(network[0].blocks[0], Figure):
            importance[0] = replace(importance[0], is_main=True)
    return replace(
        plain,
        findings=headline.findings(parts, preamble, extras),
        cautions=headline.cautions(parts, preamble, extras),
        notes=list(dict.fromkeys(notes)),
        sections=[
            *[Section("Held-out performance", performance)] * bool(performance),
            Section("Features", features),
            *confounding_sections(extras.confounding, selection.candidates.outcome, roles),
            Section("Decisions", [*_decisions(parts, extras), *importance]),
            *network,
            *_single_samples(extras),
            Section("Methods", [methods]),
        ],
        values={
            **plain.values,
            "methods": methods,
            **({"test_lacks": extras.n_lacking} if extras.test else {}),
        },
        p_value=headline.p_value_of(preamble, extras),
    )


def _performance(extras: Extras, warning: str) -> list[Figure | Table]:
    blocks: list[Figure | Table] = []
    if extras.validation:
        blocks += validation.blocks_of(extras.validation, warning, printed=15)
    elif extras.out_of_bag:
        blocks.append(
            validation.curves_figure(extras.out_of_bag, warning, "Each row, by the trees that did not see it")
        )
    if extras.test:
        blocks.append(validation.curves_figure(extras.test, warning, "The test cohort"))
        blocks.append(validation.scores_table(extras.test, "", "test", "predictor", printed=0))
    return blocks


def _decisions(parts: Parts, extras: Extras) -> list[Table]:
    """The decisions with where they hold, and their verdict in each cohort."""
    main, noun = parts.decisions, wording.one_of(extras.associations.settings["blocks"])
    texts, added, tables = main.frame["decision"], {}, []
    if (by_cohort := extras.by_cohort) is not None:
        counts = headline.tallies(by_cohort)
        added["holds in"] = counts["holds"].astype(str) + " of " + counts["tested"].astype(str)
        cohorts = list(dict.fromkeys(by_cohort["cohort"]))
        verdicts = by_cohort["verdict"].to_numpy().reshape(-1, len(cohorts))[:, :_MOST_COHORT_COLUMNS]
        tables.append(
            Table(
                pd.DataFrame(verdicts, counts.index).assign(decision=texts),
                f"Decisions by {noun}",
                caption=f"A decision holds where it is significant in one {noun} alone, at 0.05 and "
                "one-sided. These rows chose the decisions, so this shows their consistency, and is no "
                "independent test.",
                key="decisions_by_cohort",
                columns=["decision", *range(verdicts.shape[1])],
                headings=dict(enumerate(map(str, cohorts))),
                data=_with_texts(by_cohort, texts),
            )
        )
    if (in_test := extras.in_test) is not None:
        added["in the test"] = in_test.set_index("decision")["verdict"]
        tables.append(
            Table(
                _with_texts(in_test, texts),
                "Decisions in the test cohort",
                key="decisions_in_test",
                columns=["rule", "n", "prediction", "otherwise", "p_value", "verdict"],
                headings={"rule": "decision", "n": "rows", "p_value": "p, one-sided"},
                formats=main.formats,
            )
        )
    columns = [name for name in main.columns or () if not added or name not in ("importance", "stability")]
    return [replace(main, frame=main.frame.assign(**added), columns=[*columns, *added]), *tables]


def _single_samples(extras: Extras) -> list[Section]:
    if extras.shapley is None:
        return []
    scope = "Shapley values share out a prediction among features. They describe the model, and test nothing."
    return [Section("Single samples", [scope, *extras.shapley.report().sections[0].blocks])]


def _with_texts(table: pd.DataFrame, texts: pd.Series) -> pd.DataFrame:
    return table.assign(rule=texts[table["decision"]].to_numpy())


def _methods(parts: Parts, preamble: Preamble, settings: dict[str, Any], extras: Extras) -> str:
    size = parts.selection.candidates
    sentences = [
        f"We analysed {size.n_rows:,} samples by {len(size.folding.columns.names):,} features.",
        f"A forest of conditional inference trees was scored out of the bag{wording.design_clause(settings)}."
        * bool(preamble.held_out),
        validation.methods(extras.validation) if extras.validation else "",
        associations.methods(extras.associations),
        wording.methods(parts.selection, settings),
        "Single predictions were explained by exact path-dependent Shapley values." * bool(extras.shapley),
        "The model and its decisions were then scored on an outside cohort." * bool(extras.test),
        "Nothing was claimed unless the out-of-bag score or the associations were significant at 0.025.",
    ]
    return " ".join(filter(None, sentences))
