"""What a job may say, and how job and config files are read. `kinds.py` lists the kinds."""
