"""The processes in which jobs run, apart from the daemon that looks after them."""
