import pytest

import miniature_llada


@pytest.fixture(scope="session")
def llama(workshop):
    """The tiny Llama whose weights the workshop holds as llada and llada-v, beside instruction data."""
    miniature_llada.write_data(workshop)
    return miniature_llada.write_backbones(workshop)
