"""Shows a neural network's arithmetic."""

__version__ = "0.1.0"
