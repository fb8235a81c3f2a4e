"""The command line. Each command is the function of its name in the module of its name; see `frame`."""

import click

from . import compare, demo, explain, hoh, map, predict, sdm


@click.group(
    commands=[hoh.hoh, map.map, explain.explain, sdm.sdm, compare.compare, predict.predict, demo.demo],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="hohkit", message="hohkit %(version)s")
def main() -> None:
    """Find the contexts in which an outcome changes, and how far to trust them."""
