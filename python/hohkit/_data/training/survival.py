"""Estimates from right-censored times."""

import numpy as np


def _hazards(time: np.ndarray, event: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """The distinct times, each row's place among them, and the share of those at risk who have the event."""
    times, places = np.unique(time, return_inverse=True)
    at_risk = np.bincount(places, weights)[::-1].cumsum()[::-1]
    return times, places, np.bincount(places, event if weights is None else event * weights) / at_risk


def logrank_scores(time: np.ndarray, event: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The event less Nelson and Aalen's cumulative hazard at the row's time."""
    _, places, hazards = _hazards(time, event, weights)
    return event - hazards.cumsum()[places]


def kaplan_meier(
    time: np.ndarray, event: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct times, and the share that survives each."""
    times, _, hazards = _hazards(time, event, weights)
    return times, (1 - hazards).cumprod()


def median_time(times: np.ndarray, survival: np.ndarray) -> float:
    """The first time at which at most half survive, or infinity if the curve never falls that far."""
    return float(times[survival <= 0.5 + 1e-12].min(initial=np.inf))


def concordance(time: np.ndarray, event: np.ndarray, risk: np.ndarray) -> float:
    """Harrell's C for a risk of few values: how often the row that fails first has the higher one."""
    failed = event == 1
    agreeing = comparable = 0.0
    for level in np.unique(risk):
        outlasting = np.zeros(failed.sum())
        # A row censored at the very time of an event has outlasted it.
        for rows, side in ((failed, "right"), (~failed, "left")):
            times = np.sort(time[rows & (risk == level)])
            outlasting += len(times) - times.searchsorted(time[failed], side)  # type: ignore[call-overload]
        agreeing += outlasting @ ((risk[failed] > level) + 0.5 * (risk[failed] == level))
        comparable += outlasting.sum()
    return float(agreeing / comparable) if comparable else np.nan
