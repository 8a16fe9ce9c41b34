"""Keeps the developer's or the CI's own settings out of a test that runs in this process."""

import os

from dbt_rca.config.secrets import SECRETS


def isolate(monkeypatch, folder):
    for name in list(os.environ):
        if name.startswith(("DBT_", "GITHUB_", "CI")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    # Each HTTP client would read all of the machine's certificates.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(folder))
    monkeypatch.chdir(folder)
    for name, value in vars(type(SECRETS)()).items():
        monkeypatch.setattr(SECRETS, name, value)
    return folder
