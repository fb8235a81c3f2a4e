"""The readers beside pandas. A clean table may take twice as long, and 20 ms more."""

import numpy as np
import pandas as pd
import pytest

from hohkit import read_abundance, read_table


@pytest.mark.parametrize("shape", [(1_000, 12), (200_000, 12), (2_000, 1_200)], ids=["small", "tall", "wide"])
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}], ids=["commas", "semicolons"])
def test_read_table(race, tmp_path, shape, style):
    random, path = np.random.default_rng(0), tmp_path / "table.csv"
    table = pd.DataFrame(random.normal(size=shape).round(4)).add_prefix("x")
    table.assign(habitat=random.choice(["bog", "fen"], len(table))).to_csv(path, index=False, **style)
    race(lambda: read_table(path), {"pandas": lambda: pd.read_csv(path, **style)}, target=0.5)


def test_read_text_and_dates(race, tmp_path):
    path, days = tmp_path / "visits.csv", pd.date_range("2020-01-01", periods=100_000, freq="min")
    pd.DataFrame({"visit": [f"V{row}" for row in range(len(days))], "day": days}).to_csv(path, index=False)
    race(lambda: read_table(path), {"pandas": lambda: pd.read_csv(path, parse_dates=["day"])}, target=0.5)


@pytest.mark.parametrize("quoting", [0, 1], ids=["plain", "quoted"])
def test_read_words(race, tmp_path, quoting):
    path = tmp_path / "traits.csv"
    words = np.random.default_rng(0).choice(["bog", "fen", "wet meadow", None], (100_000, 10))
    pd.DataFrame(words).add_prefix("x").to_csv(path, index=False, quoting=quoting)
    race(lambda: read_table(path), {"pandas": lambda: pd.read_csv(path)}, target=0.5)


def test_read_abundance(race, tmp_path):
    path = tmp_path / "taxa.tsv"
    lineages = [f"k__B;f__F{taxon // 100};g__G{taxon // 10};s__S{taxon}" for taxon in range(5_000)]
    counts = pd.DataFrame(np.random.default_rng(0).poisson(0.5, (5_000, 500)), lineages)
    counts.add_prefix("sample").to_csv(path, sep="\t")

    def by_hand():
        table = pd.read_csv(path, sep="\t", index_col=0)
        return (table.groupby(table.index.str.split(";").str[2]).sum() / table.sum()).T

    race(lambda: read_abundance(path, ranks="genus"), {"pandas": by_hand}, target=0.5)
