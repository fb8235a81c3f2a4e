"""A synthetic evidence table: tests of one hypothesis, several to an article."""

from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import require_integer, require_number

from ._dataset import generator, numbered

_VERDICTS = np.array(["supported", "inconsistent", "questioned"])
# The chances of the verdicts: outside fresh water by method, and in it.
_OBSERVATIONAL, _EXPERIMENTAL, _FRESHWATER = (0.75, 0.15, 0.10), (0.35, 0.25, 0.40), (0.10, 0.15, 0.75)
_OF_ARTICLES = {
    "Habitat": ["terrestrial", "freshwater", "marine"],
    "Continent": ["Africa", "Asia", "Europe", "North America", "Oceania", "South America"],
    "Taxon": ["plants", "invertebrates", "vertebrates"],
}
_OF_TESTS = {
    "Method": ["observational", "experimental"],
    "Indicator": ["damage", "infestation", "performance"],
}
_NOT_REPORTED = 0.08


def make_evidence(n_articles: int = 200, *, agreement: float = 0.3, random_state: Any = 0) -> pd.DataFrame:
    """Simulate the evidence table of a review, in which support depends on `Habitat` and `Method` alone.

    Tests in fresh water support the hypothesis 10% of the time. Elsewhere, observational tests support it 75%
    of the time, and experimental ones 35%.

    Parameters
    ----------
    n_articles : int, default 200
        An article reports two tests on average.
    agreement : float, default 0.3
        The chance that a test shares its article's luck instead of having its own. It makes an article's
        verdicts alike, and leaves the chances above as they are.
    random_state : int, Generator or None, default 0

    Returns
    -------
    DataFrame
        One row a test: `Article`, `Response`, the two true attributes, and the unrelated `Continent`
        (which has gaps), `Taxon`, `Year`, `Indicator` and `Replicates`.
    """
    require_integer("n_articles", n_articles, 1)
    require_number("agreement", agreement, 0, 1)
    random = generator(random_state)
    articles = pd.DataFrame(
        {name: random.choice(levels, n_articles) for name, levels in _OF_ARTICLES.items()}
    )
    articles.insert(0, "Article", numbered("synthetic_article", n_articles))
    articles["Continent"] = articles["Continent"].mask(random.random(n_articles) < _NOT_REPORTED)
    articles["Year"] = random.integers(1995, 2025, n_articles)

    article = np.repeat(np.arange(n_articles), random.geometric(0.5, n_articles))
    tests, n_tests = articles.iloc[article].reset_index(drop=True), len(article)
    for name, levels in _OF_TESTS.items():
        tests[name] = random.choice(levels, n_tests)
    tests["Replicates"] = 2 + random.geometric(0.1, n_tests)

    context = np.where(tests["Habitat"] == "freshwater", 2, tests["Method"] == "experimental")
    limits = np.cumsum([_OBSERVATIONAL, _EXPERIMENTAL, _FRESHWATER], axis=1)[context, :2]
    luck = np.where(
        random.random(n_tests) < agreement, random.random(n_articles)[article], random.random(n_tests)
    )
    tests.insert(1, "Response", _VERDICTS[(luck[:, None] >= limits).sum(axis=1)])
    return tests
