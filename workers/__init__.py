"""One party: its daemon, its tables and its side of each protocol."""
