"""Federations with every member on this machine, for `run`, `init` and `demo`."""
