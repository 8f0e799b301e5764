"""One package for each kind of job: datasets and channels in, tables out."""
