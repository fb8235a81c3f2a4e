"""A synthetic meta-analysis: effects with their sampling variances, several to an article."""

from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import require_choice, require_integer, require_number

from ._dataset import generator, numbered

_TAXA = {
    "trees": 8,
    "grasses": 5,
    "forbs": 3,
    "crops": 2,
    "shrubs": 1,
    "sedges": 1,
    "ferns": 0.5,
    "mosses": 0.5,
}
_MOST_EFFECTS = 25
# The coefficient of variation that sets the sizes of the raw groups.
_VARIATION = 0.5


def make_effects(
    n_articles: int = 150,
    *,
    mean: float = 0.1,
    between: float = 0.35,
    within: float = 0.2,
    sd_between: float = 0.3,
    sd_within: float = 0.15,
    skewed: bool = False,
    raw: bool = False,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Simulate a meta-analysis in which the effect depends on `Setting` and `Nitrogen` alone.

    Parameters
    ----------
    n_articles : int, default 150
        An article reports 3.5 effects on average, and at most 25.
    mean : float, default 0.1
        The true mean effect in the field, at low nitrogen.
    between : float, default 0.35
        What a greenhouse adds to it. `Setting` belongs to the article.
    within : float, default 0.2
        What high nitrogen adds. `Nitrogen` differs within articles.
    sd_between, sd_within : float, default 0.3 and 0.15
        The standard deviations of the true effects between articles, and within them.
    skewed : bool, default False
        Draw the articles' own shifts from an exponential distribution, and not a normal one.
    raw : bool, default False
        Give two groups' means, deviations and sizes, whose log response ratio is the effect, for `yi` and
        `vi`.
    random_state : int, Generator or None, default 0

    Returns
    -------
    DataFrame
        One row an effect: `Article`, `yi`, `vi`, the two true attributes, and the unrelated `Taxon`, `Year`
        and `Latitude` of the article, and `Organ` and `Days` of the row.
    """
    require_integer("n_articles", n_articles, 1)
    for name, value in ("mean", mean), ("between", between), ("within", within):
        require_number(name, value, -100, 100)
    for name, value in ("sd_between", sd_between), ("sd_within", sd_within):
        require_number(name, value, 0, 100)
    for name, value in ("skewed", skewed), ("raw", raw):
        require_choice(name, value, (False, True))
    random, shares = generator(random_state), np.array([*_TAXA.values()])
    articles = pd.DataFrame(
        {
            "Article": numbered("synthetic_article", n_articles),
            "Setting": random.choice(["field", "greenhouse"], n_articles),
            "Taxon": random.choice([*_TAXA], n_articles, p=shares / shares.sum()),
            "Year": random.integers(1985, 2025, n_articles),
            "Latitude": random.uniform(0, 70, n_articles).round(1),
        }
    )
    article = np.repeat(
        np.arange(n_articles), np.minimum(random.geometric(1 / 3.5, n_articles), _MOST_EFFECTS)
    )
    table, n_rows = articles.iloc[article].reset_index(drop=True), len(article)
    table["Nitrogen"] = random.choice(["low", "high"], n_rows)
    table["Organ"] = random.choice(["leaf", "root", "stem"], n_rows)
    table["Days"] = random.lognormal(4.5, 0.7, n_rows).round().astype(int)

    variances = 4 / random.lognormal(3.6, 0.9, n_articles)[article] * random.uniform(0.7, 1.4, n_rows)
    shifts = random.exponential(size=n_articles) - 1 if skewed else random.normal(size=n_articles)
    effects = mean + between * (table["Setting"] == "greenhouse") + within * (table["Nitrogen"] == "high")
    effects += sd_between * shifts[article] + random.normal(0, np.sqrt(sd_within**2 + variances))
    if not raw:
        table.insert(1, "yi", effects)
        table.insert(2, "vi", variances)
        return table
    sizes, control = np.ceil(2 * _VARIATION**2 / variances).astype(int) + 1, random.lognormal(2, 1, n_rows)
    treated, variation = control * np.exp(effects), np.sqrt(variances * sizes / 2)
    groups = {"m1i": treated, "sd1i": variation * treated, "n1i": sizes}
    return table.assign(**groups, m2i=control, sd2i=variation * control, n2i=sizes)
