"""Car parks and marinas painted by rule, since no training image has its crowded small objects labelled."""

from geodit.training.painted.painting import Kind, Painting

__all__ = ["Kind", "Painting"]
