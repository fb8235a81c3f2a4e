"""Numbers, lists and outlines as a reader would write them."""

from collections.abc import Iterable


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.{3 if p_value < 0.1 else 2}f}"


def counted(count: float, noun: str) -> str:
    number = f"{count:,.0f}" if float(count).is_integer() else f"{count:,.1f}"
    return f"{number} {noun}" + ("" if count == 1 else "s")


def series(items: Iterable[object]) -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def outline(parents: list[int], entries: list[list[str]]) -> str:
    """A tree as indented text. Each node follows its parent, and has one or more lines."""
    last_child = {parent: node for node, parent in enumerate(parents)}
    margins: dict[int, str] = {}
    lines = []
    for node, (parent, (first, *rest)) in enumerate(zip(parents, entries, strict=True)):
        twig, stem = (
            ("", "") if parent < 0 else ("`- ", "   ") if last_child[parent] == node else ("|- ", "|  ")
        )
        margin = margins.get(parent, "")
        margins[node] = margin + stem
        lines.append(margin + twig + first)
        lines += [margins[node] + ("|   " if node in last_child else "    ") + line for line in rest]
    return "\n".join(lines)
