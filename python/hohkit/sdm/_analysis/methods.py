"""The sentences of a methods paragraph that say how the sites were made."""

from .sites import Source, Training


def data_methods(source: Source, training: Training) -> str:
    if not (table := training.table):
        return ""
    bias, total = source.bias, len(source.table)
    kept = f"Of {total:,} records we kept {total - len(table.left_out):,}: one in each cell that has data"
    kept += " within the study area" * (bias["area"] is not None)
    sentences = [kept + (f", thinned to {bias['thin']:g} km apart." if bias["thin"] else ".")]
    if table.has_background:
        near = f" within {bias['buffer']:g} km of a record" if bias["buffer"] else ""
        how = "drawn evenly by area" if source.background is None else "those of given points"
        sentences.append(f"Background cells were {how}{near}.")
    if source.target_group is not None:
        sentences.append(
            f"The cells of {len(source.target_group):,} records of a target group gave the effort."
        )
    elif bias["effort"] is not None:
        sentences.append("A layer gave the recording effort.")
    return " ".join(sentences)
