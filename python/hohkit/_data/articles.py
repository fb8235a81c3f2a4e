"""The guess at which column names the articles of a table of tests."""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from hohkit._data.identifiers import Source, are_articles, are_citations, is_label, source_of, words_of

from .agreement import Agreement, response_scores
from .design import UNKNOWN, Partition
from .roles import is_context, is_unit

_MANY = 10
# A column in which fewer of the rows repeat a label numbers the tests, but for a slip or two.
_HARDLY_REPEATS = 0.02
_YEAR_WORDS = frozenset({"year", "publication", "pub", "published", "of"})
# These may name the article, or as well the database in which it was found.
_DOUBTFUL_WORDS = frozenset({"data", "dataset", "experiment", "literature", "source"})

Candidate = tuple[Source, Partition]


def find_articles(
    table: pd.DataFrame, response: Hashable, stated: pd.Series | None = None, skip: Collection[Hashable] = ()
) -> Partition | None:
    """The articles: those `stated`, unless they hardly repeat and another column's do.

    `response` is None for a table without outcomes. `skip` names the columns that serve another purpose.
    """
    outcomes = pd.Series(np.zeros(len(table))) if response is None else table[response]
    names = [name for name in table.columns if name != response and name not in skip]
    sources = {name: source for name in names if (source := source_of(name)) is not None}
    # A title tells the article of a test that has no DOI.
    fillers = [table[name] for name, source in sources.items() if source <= Source.ADDRESS]
    given = None if stated is None else Partition.of(_filled(stated, fillers), "study", mend=True)
    if given and _repeats(given):
        return given
    named = _named(table, sources, fillers)
    if certain := any(map(_is_certain, named)):
        # Beside a full list of articles, an author may have several, and a missing DOI is only missing.
        named = [
            (source, articles)
            for source, articles in named
            if source != Source.AUTHOR and not (source == Source.ADDRESS and articles.note)
        ]
    others = [name for name in names if name not in sources]
    found = _best_named(named, table, outcomes, given) or _best_unnamed(table, others, outcomes, certain)
    if given:
        return found if found and len(found) < len(given) - _HARDLY_REPEATS * len(table) else given
    return found or (named[0][1] if named else None)


def counts_along(groups: Partition, numbers: np.ndarray) -> bool:
    """Whether numbers run 1, 2, 3 within each group, in any order, but for some rows that are absent."""
    if len(numbers) - len(groups) < _MANY:
        return False
    order = np.lexsort((numbers, groups.codes))
    steps = np.diff(numbers[order], prepend=np.nan)
    starts = np.diff(groups.codes[order].astype(int), prepend=-1) > 0
    restarts = (numbers[order][starts] == np.nanmin(numbers)).mean()
    return bool(restarts >= 0.75 and (steps[~starts] == 1).mean() >= 0.85 and (steps[~starts] > 0).all())


def _repeats(articles: Partition) -> bool:
    return len(articles) < (1 - _HARDLY_REPEATS) * len(articles.codes)


def _is_certain(candidate: Candidate) -> bool:
    """Titles and citations name articles even where none repeats. Codes may only number the rows."""
    source, articles = candidate
    in_words = source == Source.ARTICLE and " " in str(articles.labels[0])
    return not articles.note and (source == Source.ADDRESS or in_words)


def _filled(values: pd.Series, fillers: list[pd.Series]) -> pd.Series:
    """Blank cells take the label that their article has elsewhere, or else the filler's own."""
    original = values
    for filler in fillers:
        if filler.name == values.name or not (values := _known(values)).hasnans or not values.count():
            continue
        keys = (f"{filler.name}: " + filler.astype(str)).where(_known(filler).notna())
        # It neither numbers the rows, nor holds a few kinds of reference.
        if values.nunique() / 2 <= keys.nunique() < keys.count():
            values, own = values.astype(object), keys.to_numpy(object)
            elsewhere = values.groupby(own).transform("first").to_numpy()
            values = values.where(values.notna(), np.where(pd.isna(elsewhere), own, elsewhere))
    # "Unknown" must not come to mean "as above".
    return (
        values
        if values is original
        else values.astype(object).where(values.notna(), original.to_numpy(object))
    )


def _known(values: pd.Series) -> pd.Series:
    return values.mask(values.astype(str).str.strip().str.lower().isin(UNKNOWN).to_numpy())


def _partition(values: pd.Series) -> Partition | None:
    """None for an empty column."""
    try:
        return Partition.of(values, mend=True)
    except (TypeError, NotImplementedError):  # Cells that hold lists, as of authors.
        return _partition(values.astype(object).map(str, na_action="ignore"))
    except ValueError:
        return None


def _named(table: pd.DataFrame, sources: dict[Hashable, Source], fillers: list[pd.Series]) -> list[Candidate]:
    """The columns whose names and labels say that they hold articles, the likeliest first."""
    found = [
        (source, articles)
        for name, source in sources.items()
        if (articles := _partition(_filled(table[name], fillers)))
        and are_articles(source, articles.labels)
        and (articles.unstated.mean() < 0.75 or len(articles) > _MANY)
    ]
    return sorted(found, key=lambda each: (len(each[1]) < _MANY, each[1].unstated.mean() > 0.1, each[0]))


def _best_named(
    named: list[Candidate], table: pd.DataFrame, outcomes: pd.Series, given: Partition | None
) -> Partition | None:
    """The likeliest column that repeats, or one that holds its articles together in turn."""
    repeating = [(source, articles) for source, articles in named if _repeats(articles)]
    if not repeating:
        return None
    source, best = repeating[0]
    if source == Source.AUTHOR:
        studies = [given] if given else [articles for kind, articles in named if kind == Source.STUDY]
        return _with_years(best, table, outcomes, studies)
    for source, other in repeating[1:]:
        coarser = _MANY <= len(other) < 0.9 * len(best) and not other.unstated.any()
        if coarser and source != Source.AUTHOR and len(best.crossed(other)) <= 1.05 * len(best):
            best = other
    return best


def _with_years(
    authors: Partition, table: pd.DataFrame, outcomes: pd.Series, studies: list[Partition]
) -> Partition:
    """An author and a year name an article, unless an author's years agree as the tests of one would."""
    name = next((name for name in table.columns if {"year"} <= words_of(name) <= _YEAR_WORDS), None)
    years = None if name is None else _partition(table[name])
    if years is None or (years.note and not authors.filled) or authors.unstated.any() or years.unstated.any():
        return authors
    both = authors.crossed(years)
    # The table's own list of studies says that they do.
    if any(len(each) == len(both) and each.lies_within(both) for each in studies):
        return both
    alike = Agreement.of(both.means(response_scores(outcomes)), authors.take(both.first_rows))
    return both if len(both) > len(authors) and alike.p_value > 0.2 else authors


def _best_unnamed(
    table: pd.DataFrame, names: list[Hashable], outcomes: pd.Series, only_citations: bool
) -> Partition | None:
    """A column of citations, or of many small groups that share their attributes or their verdicts."""
    found: list[tuple[bool, bool, float, Partition]] = []
    for name in names:
        groups = None if is_context(name) else _groups(table[name])
        if groups is None:
            continue
        cited = are_citations(groups.labels)
        if not cited and (only_citations or len(groups) < _MANY or groups.sizes.max() > len(table) / 4):
            continue
        values, scores = table[name], response_scores(outcomes)
        others = [table[other] for other in names if other != name]
        if cited or _hold_together(groups, values, others) or is_unit(values, groups, scores, len(names)):
            found.append((cited, values.dtype.kind in "OU", Agreement.of(scores, groups).gain, groups))
    return max(found, key=lambda each: each[:3])[3] if found else None


def _groups(values: pd.Series) -> Partition | None:
    """For labels or whole numbers that repeat, and are mostly filled in."""
    if values.dtype.kind not in "OUiuf":
        return None
    try:
        distinct = values.array.unique()
    except (TypeError, NotImplementedError):
        return None
    if len(distinct) < 5 or (values.dtype.kind == "f" and (distinct.to_numpy(float, na_value=0) % 1).any()):
        return None
    groups = _partition(values)
    if groups is None or (unstated := groups.unstated).mean() > 0.5:
        return None
    return groups if _repeats(groups.take(~unstated) if unstated.any() else groups) else None


def _hold_together(groups: Partition, values: pd.Series, others: list[pd.Series]) -> bool:
    """Whether other columns repeat, or count up, along the groups, as along the tests of an article."""
    n_rows = len(values)
    if groups.sizes.mean() > len(groups):
        return False
    if is_label(values.name, _DOUBTFUL_WORDS):
        return True
    in_runs = (groups.codes[1:] == groups.codes[:-1]).sum() >= 0.9 * (n_rows - len(groups))
    if not in_runs and values.dtype.kind not in "OU":
        return False
    firsts = groups.first_rows
    later = np.setdiff1d(np.arange(n_rows), firsts, assume_unique=True)
    signs = 0
    for column in others:
        other = _partition(column)
        if other is None or other.note or other.lies_within(groups):
            continue
        by_chance = float(other.sizes @ other.sizes) / n_rows**2
        differing = (other.codes[later] != other.codes[firsts[groups.codes[later]]]).mean()
        signs += bool(differing <= 0.05 * (1 - by_chance) and by_chance ** len(later) < 1e-6)
        if in_runs and column.dtype.kind in "iu":
            signs += counts_along(groups, column.to_numpy(float, na_value=np.nan))
    return signs >= (1 if in_runs else 2)
