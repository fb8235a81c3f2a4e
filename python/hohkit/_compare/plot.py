"""The picture of a comparison."""

import numpy as np

from hohkit._base.files import PathLike
from hohkit._render.figures import BLUE, GREY, INK, PALE, Picture, finish, styled
from hohkit._render.labels import short_labels

from .learners import BASELINE, LEARNERS
from .metrics import METRICS
from .standings import Standings


@styled
def draw(result: Standings, metric: str, path: PathLike | None) -> Picture:
    ranking = result.ranking(metric).set_index("model")
    rows = np.arange(len(ranking))
    figure = Picture(figsize=(7.5, 1.5 + 0.32 * len(rows)), layout="constrained")
    scores, times = figure.subplots(1, 2, sharey=True, width_ratios=[4, 1])

    folds = result.fold_scores[result.fold_scores["metric"] == metric]
    scores.axvline(ranking["mean"][BASELINE], color=GREY, linestyle=":", linewidth=1)
    places = ranking.index.get_indexer(folds["model"]) + 0.25
    scores.plot(folds["score"], places, "|", color=GREY, markersize=4, label="one fold")
    scores.hlines(rows, ranking["low"], ranking["high"], color=BLUE, label="95% interval")
    behind = (ranking["p_best"] <= 0.05).to_numpy()
    for chosen, fill, label in ((~behind, BLUE, "mean"), (behind, "white", "mean, clearly behind the best")):
        if chosen.any():
            scores.plot(
                ranking["mean"][chosen], rows[chosen], "o", color=BLUE, markerfacecolor=fill, label=label
            )
    scores.set_yticks(rows, [LEARNERS[name].title for name in ranking.index])
    scores.set_ylim(len(rows) - 0.4, -0.6)
    better = "higher" if METRICS[metric].sign > 0 else "lower"
    scores.set_xlabel(f"{METRICS[metric].title} on held-out rows ({better} is better)")
    scores.set_title(short_labels([f"Predicting {result.response}"], 60, 2)[0], loc="left")

    seconds = result.times.set_index("model")["seconds"][ranking.index]
    bars = times.barh(rows, seconds, height=0.55, color=PALE)
    times.bar_label(bars, [f"{value:.{2 if value < 10 else 0}f}" for value in seconds], padding=3, color=INK)
    times.set(xlabel="Seconds to\ntune and fit", xticks=[], xlim=(0, 1.5 * seconds.max()))
    times.tick_params(left=False)
    times.spines["bottom"].set_visible(False)
    figure.legend(loc="outside lower center", ncols=4)
    return finish(figure, path)
