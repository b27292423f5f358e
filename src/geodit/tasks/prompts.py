"""What the core is told for each task."""

CAPTION = "describe the image"
REGION = "describe the region"
CLASSIFY = "classify the scene"
QUESTION = "question: {}"
PHRASE = "find: {}"
ALL = (CAPTION, REGION, CLASSIFY, QUESTION, PHRASE)
DETECT = "detect all objects"
"""Only for a backbone that writes its boxes as text."""


def scene_label(name: str) -> str:
    """A label as the core writes it: "Parking_Lot" is "parking lot"."""
    return " ".join(name.lower().replace("_", " ").split())
