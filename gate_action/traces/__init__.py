"""Reads what an agent did from its OpenTelemetry spans."""
