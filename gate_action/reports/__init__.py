"""Renderers: each turns an `Outcome` into text or data, and does no I/O of its own."""
