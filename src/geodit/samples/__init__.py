"""Small aerial images to try things on. CREDITS.md gives their source and licence."""

from pathlib import Path

SAMPLES: tuple[Path, ...] = tuple(Path(__file__).with_name(name) for name in ("road.jpg", "meadow.jpg"))
