"""From the command line and experiment files to blocks of choices and their values."""
