import compliance
import pytest


@pytest.mark.parametrize("config", compliance.IBSI1)
def test_every_value_with_a_consensus(shared, config):
    assert list(compliance.ibsi1(shared, config).query("not passed").name) == []
