"""Turns a CI job's OIDC token into an access token."""
