"""A picture of a scene with its boxes."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from geodit.boxes import BBox, Box, areas, intersections
from geodit.imagery.scene import Scene

SHORTEST, LONGEST = 768, 2048
"""Bounds on the picture's long side."""

# Okabe and Ito's colours for colour-blind readers, with white for their black.
PALETTE = ("#E69F00", "#56B4E9", "#009E73", "#F0E442", "#0072B2", "#D55E00", "#CC79A7", "#FFFFFF")
# Paul Tol's muted colours, for the labels after those.
SPARE = ("#332288", "#88CCEE", "#44AA99", "#117733", "#999933", "#DDCC77", "#882255", "#AA4499")
MAX_LEGEND = 16
INK, PAPER = "#14181D", "#F2F4F6"
MAX_TAGS = 40
"""With more boxes than this, tags would hide the scene, and the legend alone names the colours."""

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def draw_boxes(scene: Scene, boxes: Sequence[Box], filled: bool = False) -> Image.Image:
    """The scene with outlined or ``filled`` boxes, a tag on each that has room, and a legend with counts."""
    side = max(scene.width, scene.height)
    scale = min(max(side, SHORTEST), LONGEST) / side
    size = (max(round(scene.width * scale), 1), max(round(scene.height * scale), 1))
    picture = Image.fromarray(scene.read(None, size).pixels)
    factors = np.tile([size[0] / scene.width, size[1] / scene.height], 2)
    placed = [Box(box.label, tuple((factors * box.bbox).tolist()), box.score) for box in boxes]
    placed = [box for box in placed if intersections(box.bbox, (0, 0, *size)).item() > 0]
    placed.sort(key=lambda box: -box.score)

    colours = label_colours(box.label for box in placed)
    unit = max(size) / 1024
    font = ImageFont.load_default(max(round(13 * unit), 13))
    draw = ImageDraw.Draw(picture)
    if filled:
        tint = ImageDraw.Draw(picture, "RGBA")
        for box in placed:
            tint.rectangle(box.bbox, (*ImageColor.getrgb(colours[box.label])[:3], 110), (0, 0, 0, 70))
    else:
        _outline(draw, placed[::-1], colours, max(round(2 * unit), 2), size)
    legend = _legend(draw, Counter(box.label for box in placed), colours, font, size)
    if len(placed) <= MAX_TAGS and not filled:
        _tag(draw, placed, colours, font, size, legend)
    return picture


def label_colours(labels: Iterable[str]) -> dict[str, str]:
    """A colour for each label that follows from its text. It gives way only to keep two labels apart."""
    homes = {label: zlib.crc32(label.encode()) % len(PALETTE) for label in sorted(set(labels))}
    owners = {home: label for label, home in homes.items()}
    colours = {label: PALETTE[home] for home, label in owners.items()}
    for label, home in homes.items():
        if label not in colours:
            choices = PALETTE[home:] + PALETTE[:home] + SPARE
            taken = {*colours.values()} if len(colours) < len(choices) else choices
            colours[label] = next((colour for colour in choices if colour not in taken), PALETTE[home])
    return colours


def _outline(
    draw: ImageDraw.ImageDraw, boxes: list[Box], colours: dict[str, str], width: int, size: tuple[int, int]
) -> None:
    """Coloured lines with a dark edge. All edges go first, so that none cuts a neighbour's line."""
    for edge in (1, 0):
        for box in boxes:
            x1, y1, x2, y2 = np.clip(box.bbox, 0, size * 2).round().tolist()
            line = width if min(x2 - x1, y2 - y1) > 12 * width else width // 2
            corners = (x1 - edge, y1 - edge, max(x2 - 1, x1 + 1) + edge, max(y2 - 1, y1 + 1) + edge)
            draw.rectangle(corners, outline=INK if edge else colours[box.label], width=line + edge)


def _tag(
    draw: ImageDraw.ImageDraw,
    boxes: list[Box],
    colours: dict[str, str],
    font: Font,
    size: tuple[int, int],
    legend: BBox,
) -> None:
    """Tags above or below boxes, best first, where they hide no other tag and little of another box."""
    height, pad = _metrics(font)
    taken = [legend]
    bboxes = np.array([box.bbox for box in boxes]).reshape(-1, 4)
    for index, box in enumerate(boxes):
        text = _shorten(box.label) + (f" {box.score:.2f}" if box.score < 1 else "")
        width = font.getlength(text) + 2 * pad
        x1, y1, x2, y2 = box.bbox
        others = np.delete(bboxes, index, axis=0)
        for x, y in [(x1, y1 - height), (x1, y2), (x2 - width, y1 - height), (x2 - width, y2)]:
            x, y = max(min(x, size[0] - width), 0), max(min(y, size[1] - height), 0)
            tag = (x, y, x + width, y + height)
            hidden = intersections(tag, others) > 0.06 * areas(others)
            if not hidden.any() and not intersections(tag, taken).any():
                fill = colours[box.label]
                dark = ImageColor.getcolor(fill, "L") in range(110)
                draw.rectangle(tag, fill=fill)
                draw.text((x + pad, y + height / 2), text, PAPER if dark else INK, font, anchor="lm")
                taken.append(tag)
                break


def _legend(
    draw: ImageDraw.ImageDraw,
    counts: Counter[str],
    colours: dict[str, str],
    font: Font,
    size: tuple[int, int],
) -> BBox:
    """Draw the commonest labels at the bottom left, as many as fit, and return the area that they cover."""
    height, pad = _metrics(font)
    common = counts.most_common(min(MAX_LEGEND, size[1] // (2 * height)))
    if not common:
        return (0, 0, 0, 0)
    texts = [f"{_shorten(label)} ({count:,})" for label, count in common]
    left, bottom = 2 * pad, size[1] - 2 * pad
    top = bottom - len(texts) * height - 2 * pad
    panel = (left, top, left + max(map(font.getlength, texts)) + height + 3 * pad, bottom)
    draw.rounded_rectangle(panel, pad, fill=INK)
    for row, ((label, _), text) in enumerate(zip(common, texts, strict=True)):
        y = top + pad + row * height
        draw.rectangle((left + 2 * pad, y + pad, left + height, y + height - pad), fill=colours[label])
        draw.text((left + height + pad + 1, y + height / 2), text, PAPER, font, anchor="lm")
    return panel


def _metrics(font: Font) -> tuple[int, int]:
    """The height of a line of text, and the padding beside it."""
    height = round(font.getbbox("Ag")[3] * 1.15)
    return height, height // 4


def _shorten(label: str) -> str:
    text = " ".join(label.split())
    return text if len(text) <= 40 else f"{text[:37]}..."
