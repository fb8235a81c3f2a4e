import numpy as np

from hohkit._parallel import Runner

def split_columns(
    text: str,
    lines_above: int,
    marks: tuple[int, int],
    missing: list[str],
    as_text: list[bool],
    runner: Runner,
) -> tuple[np.ndarray, int, bytes, list[bytes]]: ...
