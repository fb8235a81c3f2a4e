"""The command line. Each command is the function of its name in the module of its name; see `frame`."""

from importlib import import_module
from importlib.util import find_spec

import click

_COMMANDS = ("hoh", "explain", "sdm", "compare", "demo")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="hohkit", message="hohkit %(version)s")
def main() -> None:
    """Find the contexts in which an outcome changes, and how far to trust them."""


for _name in _COMMANDS:
    if find_spec(f"{__name__}.{_name}"):
        main.add_command(getattr(import_module(f"{__name__}.{_name}"), _name), _name)
