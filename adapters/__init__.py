"""One module or package per chat platform. Its name is the `type` in config.toml."""
