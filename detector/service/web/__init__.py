"""The service's page: its `server`, its `routes`, and `editing` the site file's `toml_text`."""
