"""How the parties agree on a job's end. The daemon and the job process each take part."""
