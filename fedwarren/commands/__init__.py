"""The commands, a module each. It has a function `command`, or for a group a Typer `app`."""
