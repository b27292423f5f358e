import json

import pytest
from PIL import Image

from geodit.datasets import read_dataset
from geodit.errors import DataError


@pytest.fixture
def write(tmp_path):
    """Write files into a data set's folder: a size gives an image, a list or dictionary gives JSON."""
    root = tmp_path / "set"

    def write_files(files):
        for name, content in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, tuple):
                Image.new("RGB", content).save(path)
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return root

    return write_files


@pytest.fixture
def refusal():
    """The one-line message with which a data set is refused."""

    def message(path, **options):
        with pytest.raises(DataError) as caught:
            read_dataset(path, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return message
