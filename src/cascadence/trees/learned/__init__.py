"""The learned parent model: its clues, its network, and its training."""
