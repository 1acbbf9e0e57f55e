"""Decides whether a build of an AI agent may ship."""

__version__ = "0.1.0"
