from functools import cache

import pytest
from saving.cases import fitted


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """From a case's name to its file, which must be left as it is."""
    folder = tmp_path_factory.mktemp("saved")

    @cache
    def path_of(name):
        fitted(name).save(folder / name)
        return folder / name

    return path_of


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.rfp"
