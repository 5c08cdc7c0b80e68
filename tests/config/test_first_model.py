import pytest

from core.config import ConfigError, load_config
from core.config.editing import edit_config
from tests.config.loading import load

SHIPPED = '[models]\ndefault = "local:smollm2-360m" # mine\n[providers.local]\ntype = "local"\n'
CHOSEN = (
    '[models]\ndefault = "server:m"\n[providers.server]\nbase_url = "http://127.0.0.1:1/v1"\napi_key = "k"\n'
)


@pytest.fixture
def home(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/model.toml").write_text(CHOSEN)
    return tmp_path


def test_it_replaces_the_demo_model_and_moves_into_the_config_at_the_next_save(home):
    before = load(home, SHIPPED)
    assert before.models.default == ["server:m"]
    edit_config(home, {("bot", "language"): "zh"})
    after = load_config(home)
    assert (after.models, after.providers) == (before.models, before.providers)
    assert not (home / "data/model.toml").exists()
    assert '"server:m" # mine' in (home / "config.toml").read_text()


def test_what_the_owner_writes_in_the_config_wins(home):
    assert load(home, SHIPPED.replace("360m", "135m")).models.default == ["local:smollm2-135m"]
    tuned = load(home, SHIPPED + "[providers.server]\nretries = 1").providers["server"]
    assert (tuned.retries, tuned.api_key) == (1, ["k"])
    moved = load(home, SHIPPED + '[providers.server]\nbase_url = "http://127.0.0.1:2/v1"')
    assert not moved.providers["server"].api_key


def test_a_mistake_is_reported_with_its_place(home):
    with pytest.raises(ConfigError, match="providers"):
        load(home, "providers = 3")
    (home / "data/model.toml").write_text("[models")
    with pytest.raises(ConfigError, match=r"data/model\.toml is not valid"):
        load(home, SHIPPED)


def test_a_conflict_that_git_left_is_named(home):
    with pytest.raises(ConfigError, match=r"line 2.*git left two versions"):
        load(home, "[models]\n<<<<<<< Updated upstream\n=======\n>>>>>>> Stashed changes\n")
