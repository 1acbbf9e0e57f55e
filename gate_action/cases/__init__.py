"""Dataset rows, regression case files and scenario files, read as `Case`s."""
