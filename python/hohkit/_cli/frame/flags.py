"""The one place where the library's `argument=` becomes the command's `--flag`."""

import re

import click

# Quoted text is the user's own, and is passed over.
_ARGUMENT = re.compile(
    r"""(?<!\w)'[^'\n]*'(?!\w)|(?<![\w-])([a-z_][a-z\d_]*)=(True|False|None)?(?![\w'"=])"""
)
# Where the flag is not the argument's own name, nor "no-" and that name.
_OTHERWISE = {
    "significance=None": "--no-screen",
    "study=False": "--no-groups",
    "relative=False": "--counts",
    "nested=False": "--not-nested",
    "strict=False": "--exclude",
}
_OTHERWISE |= {"response=False": "--presence-only", "spatial=False": "--random-folds"}
_OTHERWISE |= {"no_data=False": "--all-values-real"}


def in_flags(message: str) -> str:
    """A message of the library, for the command that is running. What it has no option for stays as it is."""
    context = click.get_current_context(silent=True)
    if context is None or "=" not in message:
        return message
    options = [option for option in context.command.params if isinstance(option, click.Option)]
    flags = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}
    by_name = {option.name: option.opts[0] for option in options}

    def translated(match: re.Match[str]) -> str:
        if (name := match[1]) is None:
            return match[0]
        dashed = name.replace("_", "-")
        if match[2] in ("False", "None"):
            choices = [f"--no-{dashed}", _OTHERWISE.get(match[0])]
        else:
            choices = [f"--{dashed}", by_name.get(name)]
        return next((flag for flag in choices if flag and flag in flags), match[0])

    return _ARGUMENT.sub(translated, message)
