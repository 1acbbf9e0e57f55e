"""`gate.yaml` and the files that it names, read into one `Project`."""
