"""Other tools on our jobs. Each script runs in an environment of its own, without fedwarren."""
