from core.config import load_config


def load(home, text):
    (home / "config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(home)
