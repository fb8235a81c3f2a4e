"""The share of the cores that OMP_NUM_THREADS gives this process. It loads with hohkit, so it is light."""

import os
import sys

_VARIABLE = "OMP_NUM_THREADS"


def stated_share() -> int | None:
    """What the user, joblib or Dask has set for this process, if anything."""
    share = os.environ.get(_VARIABLE, "")
    if _left_by_dask():
        share = _share_at_start() if _at_import is None else _at_import
    return int(share) if share.isdecimal() and int(share) else None


def _left_by_dask() -> bool:
    """A local cluster sets its workers' variables in the process that starts them, and leaves them there."""
    if not hasattr(sys.modules.get("distributed"), "get_worker"):
        return False
    import dask
    import distributed

    configured = dask.config.get("distributed.nanny.pre-spawn-environ", {})
    meant = {name: str(value) for name, value in configured.items() if value is not None}
    if _VARIABLE not in meant or os.environ.get(_VARIABLE) != meant[_VARIABLE] or meant.keys() - os.environ:
        return False
    try:
        return distributed.get_worker().nanny is None
    except ValueError:
        return True


def _share_at_start() -> str:
    import psutil  # Dask's own dependency.

    return psutil.Process().environ().get(_VARIABLE, "")


_at_import = None if _left_by_dask() else os.environ.get(_VARIABLE, "")
