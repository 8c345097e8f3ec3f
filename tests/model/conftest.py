from contextlib import ExitStack

import pytest

from tests.model import engines


@pytest.fixture(scope="session")
def databases():
    with ExitStack() as stack:
        yield {dialect: stack.enter_context(engine()) for engine, dialect in engines.DIALECTS.items()}
