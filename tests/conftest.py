import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, from the GEODIT_DATA setting."""
    folder = os.environ.get("GEODIT_DATA")
    if not folder:
        pytest.skip("set GEODIT_DATA to the folder of real data sets")
    return Path(folder).resolve()
