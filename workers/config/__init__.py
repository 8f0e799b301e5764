"""A worker.yaml: its settings, its policy, and the checks of all that it relies on."""
