"""Runs every example: Python blocks, and the `hohkit` lines of shell blocks, in the order of their page."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import hohkit
from hohkit._cli import main
from shared_data import shared_path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def run_commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("hohkit "):
            result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:], catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"


@each([page for page in PAGES if BLOCK.search(page.read_text("utf-8"))])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_examples_run(page, tmp_path, monkeypatch):
    text, names = page.read_text("utf-8"), {}
    monkeypatch.chdir(tmp_path)
    if "data/" in text:
        Path("data").symlink_to(shared_path("data"))
    for language, block in BLOCK.findall(text):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
        else:
            run_commands(block)


@each(PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    names = [
        *hohkit.__all__,
        *hohkit.sdm.__all__,
        *(name for name in dir(hohkit.datasets) if name.startswith("make_")),
    ]
    assert [name for name in names if name not in reference] == []


def test_no_hint_installs_hohkit_from_an_index():
    """The name is not ours there, so it could fetch a stranger's package."""
    sources = [*PAGES, *ROOT.glob("python/**/*.py")]
    assert [path for path in sources if re.search(r"install\W+hohkit(?![-/])", path.read_text("utf-8"))] == []
