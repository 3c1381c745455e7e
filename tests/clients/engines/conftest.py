import pytest

import sratlas


@pytest.fixture(scope="module", autouse=True)
def small_atlases_of_tables():
    """Those that the adapters ask for are then built in a second or two."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sratlas.Atlas.for_table.__kwdefaults__, "size", 1000)
        yield
