from itertools import combinations

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import hohkit as hk
from hohkit._render.figures import styled
from shared_data import shared_table


@pytest.fixture
def evidence():
    """Support depends on Habitat (freshwater or not) and on Method."""
    return hk.datasets.make_evidence()


@pytest.fixture
def effects():
    """The effect depends on Setting, between articles, and on Nitrogen, within them."""
    return hk.datasets.make_effects()


@pytest.fixture
def enemy_release():
    return shared_table("enemy_release/evidence.csv")


@pytest.fixture
def legible():
    """`legible(figure)` measures every text as drawn, and returns the texts.

    No two overlap, none leaves the page or crosses a frame, and no two frames overlap.
    """

    @styled
    def check(figure):
        figure.set_dpi(200)
        renderer = FigureCanvasAgg(figure).get_renderer()
        texts = [text for axes in figure.axes for text in axes.texts]
        for axes in figure.axes[1:]:
            low, high = axes.get_xlim()
            texts += [tick for tick in axes.get_xticklabels() if low <= tick.get_position()[0] <= high]
            texts += axes.get_yticklabels()
        boxes = [(text.get_text(), text.get_window_extent(renderer).padded(-0.5)) for text in texts]
        frames = [patch.get_window_extent(renderer) for patch in figure.axes[0].patches if patch.get_gid()]

        def inside(box, outer):
            return outer.contains(*box.min) and outer.contains(*box.max)

        assert not [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)]
        assert not [text for text, box in boxes if not inside(box, figure.bbox)]
        assert not [text for text, box in boxes for f in frames if box.overlaps(f) and not inside(box, f)]
        assert not any(one.overlaps(other) for one, other in combinations(frames, 2))
        assert all(inside(frame, figure.bbox) for frame in frames)
        return [text for text, _ in boxes]

    return check
