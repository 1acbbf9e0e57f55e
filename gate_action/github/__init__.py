"""GitHub's API and its runner. Only `runner` is cheap to import; the others load PyGithub."""
