"""The commands that need no party's data, a module each."""
