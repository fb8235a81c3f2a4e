"""Brings the parts of a hierarchy that 0.1.0 saved to their present form, with their meaning unchanged."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hohkit._data.design import Design, Partition
from hohkit._data.spelling import loose_key
from hohkit._hierarchy.attributes import Attribute, Listed, Named
from hohkit._hierarchy.cells import Cells
from hohkit._hierarchy.nesting import Nesting
from hohkit._hierarchy.plan import Step
from hohkit._hierarchy.verdicts.evidence import VerdictEvidence
from hohkit._hierarchy.verdicts.scale import VerdictScale


def hierarchy(old: dict[str, Any]) -> dict[str, Any]:
    evidence, growth = _evidence(old["_evidence"]), old["_growth"]
    for node in [*old["_nodes"], *(growth.start if growth else ())]:
        for was, now in ("trials", "candidates"), ("graft", "subtree"):
            if was in vars(node):
                vars(node)[now] = vars(node).pop(was)
    if growth:
        vars(growth).update(fewest_articles=0)
    attributes = [*_attributes_of(old["_steps"]), *(growth.selection.attributes if growth else ())]
    for attribute in dict.fromkeys(attributes):
        if isinstance(attribute, Named | Listed):
            _list_spellings(attribute, Cells.of(evidence.table[attribute.column]).texts)
    # 0.1.0 did not test an expert's levels.
    seed = growth.seed if growth else 0
    return {
        "_source": Nesting(evidence, old["_nodes"], old["_steps"], growth, None, seed, -1, is_tested=False)
    }


def _evidence(old: Any) -> VerdictEvidence:
    scale, design = VerdictScale(old.response, weighted_by=old.weighted_by), Design(_articles(old))
    dropped = {"no verdict": old.n_without_verdict, "a weight of 0": old.n_without_weight}
    return VerdictEvidence(
        old.table, old.response, old.verdicts, scale, design, dropped, old.given, old.weights
    )


def _articles(evidence: Any) -> Partition | None:
    if evidence.articles is None:
        return None
    first_rows = np.unique(evidence.articles, return_index=True)[1]
    named = evidence.study in evidence.table.columns
    labels = evidence.table[evidence.study].iloc[first_rows] if named else first_rows
    return Partition(evidence.study, evidence.articles, tuple(labels.tolist())).take(slice(None))


def _attributes_of(steps: Sequence[Step]) -> Iterator[Attribute]:
    for step in steps:
        yield step.attribute
        for below in step.under.values():
            yield from _attributes_of(below)


def _list_spellings(attribute: Named | Listed, texts: list[str]) -> None:
    """0.1.0 joined the spellings that differ only in case, and kept the levels in lower case."""
    if isinstance(attribute, Named):
        old = attribute.positions
        spelled = {text: old[text.casefold()] for text in texts}
        unused = {key: old[key] for key in old.keys() - {text.casefold() for text in texts}}
        vars(attribute).update(positions=spelled | unused)
        return
    reader, own = attribute.reader, attribute.value
    if reader.known is not None:
        vars(reader).update(known=frozenset(map(loose_key, reader.known)))
    values = {value for text in texts for value in reader.split(text)}
    vars(attribute).update(
        usual={value: own if value.casefold() == own.casefold() else value for value in values}
    )
