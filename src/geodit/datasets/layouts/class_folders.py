"""One folder of images per scene class, as in UC Merced, AID, RESISC45 and EuroSAT."""

from collections.abc import Iterator

from geodit.datasets.example import Example
from geodit.datasets.folders import listing, walk
from geodit.datasets.image_files import IMAGE_FOLDER, is_image
from geodit.datasets.source import Layout, Source


def _matches(source: Source) -> bool:
    """Two classes are needed, unless the folder is one split of several."""
    names = listing(source.path)[0] if source.path.is_dir() else []
    folders = (source.path / name for name in names if not IMAGE_FOLDER.fullmatch(name))
    return sum(any(map(is_image, listing(folder)[1])) for folder in folders) >= (1 if source.split else 2)


def _read(source: Source) -> Iterator[Example]:
    for label in listing(source.path)[0]:
        source.classes.add(label)
        for folder, names in walk(source.path.absolute() / label):
            for name in filter(is_image, names):
                yield Example(folder / name, "classify", answers=(label,), split=source.split)


CLASS_FOLDERS = Layout("folders", ("classify",), _matches, _read)
