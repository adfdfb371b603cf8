import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def config_file(tmp_path, monkeypatch):
    """Keeps the developer's own config.toml out of every test."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    path = tmp_path / "config/llm-ls/config.toml"
    path.parent.mkdir(parents=True)
    return path
