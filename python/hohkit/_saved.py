"""The format version that every pickled estimator and result carries."""

from typing import Any

FORMAT_VERSION = 1


class Saved:
    """Mixin that stamps pickled state. It comes before scikit-learn's classes among the bases."""

    def __getstate__(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "attributes": dict(vars(self))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        name = type(self).__name__
        version = state.get("format_version") if isinstance(state, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ValueError(
                f"This {name} was saved in format {version} by a newer hohkit. Upgrade to open it."
            )
        if version != FORMAT_VERSION or not isinstance(state.get("attributes"), dict):
            raise ValueError(f"This saved {name} is damaged.")
        vars(self).update(state["attributes"])
