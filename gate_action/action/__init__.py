"""The GitHub Action's front door: reads the step's inputs, calls down, sets its outputs."""
