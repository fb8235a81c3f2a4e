"""`python -m hohkit` is the `hohkit` command."""

from hohkit._cli import main

main(prog_name="hohkit")
