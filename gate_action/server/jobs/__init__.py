"""Runs that the server makes itself, and the alerts that it sends."""
