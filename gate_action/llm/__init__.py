"""One client for the models that judge, play users and serve `spec_file` agents."""
