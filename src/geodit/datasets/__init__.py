"""Readers of published layouts, all giving one Example type."""

from geodit.datasets.example import Example, Task
from geodit.datasets.reading import LAYOUT_NAMES, read_dataset

__all__ = ["LAYOUT_NAMES", "Example", "Task", "read_dataset"]
