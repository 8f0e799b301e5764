"""How submitters and workers keep files and databases."""

# How long to wait for a locked database, or for its server.
WAIT_SECONDS = 30
