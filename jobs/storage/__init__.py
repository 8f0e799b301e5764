"""How submitters and workers keep files and databases."""
