import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import Rectangle

from hohkit._render.figures import Picture, styled
from hohkit._render.report import Figure, Link, Printed, Report, Reportable, Section, Table, as_data, as_text
from hohkit._render.report.html import Entry, article, collection, page

HOSTILE = ["<script>alert(1)</script>", "=1+1", "$x^2$", '"><img src=x onerror=alert(2)>\x1b']


@styled
def draw():
    picture = Picture(figsize=(6, 2.5))
    axes = picture.subplots()
    axes.add_patch(Rectangle((0, 0), 1, 1, fill=False, gid="left"))
    axes.add_patch(Rectangle((3, 0), 1, 1, gid="right"))
    axes.plot([1, 3], [0.2, 0.8], linewidth=0.3, marker="o", gid="edge")
    axes.text(3.5, 0.5, "covers the box", ha="center")
    axes.set_title(" ".join(HOSTILE[:3]) + "\x07")
    return picture


class Result(Reportable):
    def report(self):
        studies = pd.DataFrame({HOSTILE[0]: HOSTILE, "p": [0.5, np.nan, 1e-12, 0.04], "n": [10, 9, 100, 2]})
        links = {"left": Link(HOSTILE[3], [0, 1]), "right": Link("Right", [2]), "edge": Link("Edge", [1, 3])}
        table = Table(studies, "Studies", key="studies", printed=2, headings={"p": "p-value"})
        figure = Figure(draw, caption=HOSTILE[0], links=links, table=table)
        return Report(
            HOSTILE[0],
            ["Support differs.", HOSTILE[3]],
            ["A note."],
            [Section("Tree", ["A paragraph.", Printed("outline"), figure])],
            {"seed": 7, "alpha": 0.012345},
            {"score": np.float32(0.5), "none": np.inf},
        )


@pytest.fixture
def shown(tmp_path, open_report):
    Result().to_html(tmp_path / "report.html")
    return open_report(tmp_path / "report.html")


def listed(scope):
    return scope.locator("tbody tr:visible td:last-child").all_text_contents()


def click_middle(page, part):
    part.scroll_into_view_if_needed()
    box = part.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2 + 2)


@pytest.mark.parametrize(("name", "rows"), [("left", ["10", "9"]), ("right", ["100"]), ("edge", ["9", "2"])])
def test_a_click_lists_the_rows_of_a_part_and_another_lists_all(shown, name, rows):
    part = shown.locator(f'[data-link="{name}"]')
    click_middle(shown, part)
    assert listed(shown) == rows
    click_middle(shown, part)
    assert len(listed(shown)) == 4


def test_the_keyboard_selects_and_clears(shown):
    shown.get_by_role("button", name="Edge").focus()
    shown.keyboard.press("Enter")
    assert shown.get_by_role("status").inner_text() == "Edge: 2 rows"
    shown.keyboard.press("Escape")
    assert len(listed(shown)) == 4


def test_tables_sort_by_value_with_missing_last_and_stay_linked(shown):
    shown.get_by_role("button", name="p-value").click()
    assert listed(shown) == ["100", "2", "10", "9"]
    shown.get_by_role("button", name="p-value").click()
    assert listed(shown) == ["10", "2", "100", "9"]
    click_middle(shown, shown.locator('[data-link="edge"]'))
    assert listed(shown) == ["2", "9"]
    shown.get_by_role("button", name="Show all").click()
    assert len(listed(shown)) == 4


def test_users_text_stays_text(shown):
    assert shown.title() == shown.locator("h1").inner_text() == HOSTILE[0]
    assert shown.locator("tbody td:first-child").all_text_contents() == HOSTILE
    assert " ".join(HOSTILE[:3]) in shown.locator("svg").text_content()
    assert shown.locator("script").count() == 1
    assert shown.locator("img").count() == 0


def test_analyses_on_one_page_do_not_affect_each_other(tmp_path, open_report):
    entries = [Entry(name, "Summary.", article(Result().report())) for name in "AB"]
    (tmp_path / "all.html").write_text(page("All", collection("All", [], entries)), encoding="utf-8")
    first, second = (shown := open_report(tmp_path / "all.html")).locator("article").all()
    click_middle(shown, second.locator('[data-link="right"]'))
    assert (len(listed(first)), listed(second)) == (4, ["100"])


def test_two_notebook_outputs_work_and_leave_the_notebook_alone(tmp_path, open_report):
    cells = f"<meta charset=utf-8><h1 id=own>Notebook</h1>{Result()._repr_html_() * 2}"
    (tmp_path / "notebook.html").write_text(cells, encoding="utf-8")
    shown = open_report(tmp_path / "notebook.html")
    click_middle(shown, shown.locator('[data-link="right"]').first)
    assert listed(shown) == ["100", "10", "9", "100", "2"]
    assert shown.locator("#own").evaluate("heading => getComputedStyle(heading).fontSize") == "32px"


def test_the_page_is_the_same_each_time_and_names_no_address():
    html = Result().to_html()
    assert html == Result().to_html()
    assert "://" not in html
    assert "0.012345" in html


def test_a_long_table_is_cut_and_says_so():
    html = article(Report("Long", sections=[Section("All", [Table(pd.DataFrame({"n": range(30)}))])]), 20)
    assert html.count("<td") == 20
    assert "first 20 of 30 rows" in html


def test_text_and_data_come_from_the_same_description():
    report = Result().report()
    assert as_text(report).splitlines()[5:] == [
        "outline",
        "",
        "Studies",
        "  <script>alert(1)</script>  p-value   n",
        "  <script>alert(1)</script>      0.5  10",
        "  =1+1                                 9",
        "  and 2 more",
        "",
        "Note: A note.",
    ]
    data = json.loads(json.dumps(as_data(report), allow_nan=False))
    assert data["studies"][1] == {HOSTILE[0]: "=1+1", "p": None, "n": 9}
    assert (data["score"], data["none"], data["settings"]["seed"]) == (0.5, None, 7)
