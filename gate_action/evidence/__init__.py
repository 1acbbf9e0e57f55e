"""Run folders, and the proof that nobody changed them."""
