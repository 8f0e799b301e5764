"""Why an alignment fails."""
