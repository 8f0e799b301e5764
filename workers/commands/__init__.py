"""The commands that a party runs on its own data, a module each."""
