import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a two-layer Llama with random weights."""
    from local_support import save_random_model

    pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("tiny")
    save_random_model(folder)
    return folder
