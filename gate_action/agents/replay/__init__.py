"""Runs an agent on a regression case with its models and tools answering from a recording."""

from gate_action.agents.replay.player import Player, playing, replaying

__all__ = ["Player", "playing", "replaying"]
