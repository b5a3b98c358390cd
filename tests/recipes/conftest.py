"""Each recipe of the manual is typed as its page has it, with the real ssh as the judge."""

import pytest

from tests.support.reader import Recipe


@pytest.fixture
def recipe(request, reader):
    steps = Recipe(reader, *request.param)
    yield steps
    assert steps.left == []


@pytest.fixture
def keys(keyring):
    return {name: keyring(name=name) for name in ("old", "new", "other", "impostor", "ca")}
