"""The connection details of a dbt target, for tools that connect by themselves."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dbt_rca.config.duckdb_paths import NOT_A_FILE, existing, home_of
from dbt_rca.domain.errors import RcaError

Profile = Mapping[str, Any]

_TLS = ("sslmode", "sslcert", "sslkey", "sslrootcert")
_TRINO_SESSION = ("roles", "session_properties", "http_headers", "client_tags", "timezone")


def located(profile: Profile, project_dir: Path) -> Profile:
    """With a DuckDB file where dbt-rca's own connection finds it."""
    path = str(profile.get("path") or "")
    if profile.get("type") != "duckdb" or NOT_A_FILE.match(path):
        return profile
    home = home_of(path, project_dir)
    settings = {"file_search_path": str(home), **(profile.get("settings") or {})}
    return {**profile, "path": existing(home, path), "settings": settings}


def postgres(profile: Profile) -> dict[str, Any]:
    return {
        "host": profile.get("host"),
        "port": int(profile.get("port") or 5432),
        "user": profile.get("user"),
        "password": str(profile.get("password") or profile.get("pass") or ""),
        "database": profile.get("dbname") or profile.get("database"),
        **{name: profile[name] for name in _TLS if profile.get(name)},
        "options": postgres_options(profile),
    }


def postgres_options(profile: Profile) -> str:
    role = str(profile.get("role") or "")
    settings = {
        "default_transaction_read_only": "on",
        # dbt writes the role into SQL, where a name folds to lower case unless it is quoted.
        "role": role.strip("\"'") if role.startswith(('"', "'")) else role.lower(),
        "search_path": str(profile.get("search_path") or ""),
    }
    given = (f"{name}={value}".replace(" ", "\\ ") for name, value in settings.items() if value)
    return " ".join(f"-c {setting}" for setting in given)


def trino_options(profile: Profile) -> dict[str, Any]:
    """What dbt-trino gives the client, beside the address and the login."""
    logs_in = profile.get("method", "none") != "none"
    cert = profile.get("cert")
    options = {
        "http_scheme": "https" if logs_in else profile.get("http_scheme") or "http",
        "user": profile.get("impersonation_user") if profile.get("method") == "ldap" else None,
        "verify": {"true": True, "false": False}.get(str(cert).lower(), cert),
        **{name: profile.get(name) for name in _TRINO_SESSION},
    }
    return {name: value for name, value in options.items() if value is not None}


def unsupported(tool: str, profile: Profile, supported: str) -> RcaError:
    if not profile:
        return RcaError(f"{tool} needs the dbt profile's target, which cannot be read.")
    return RcaError(
        f"{tool} runs on {supported} targets, not on {profile.get('type')}. Run it yourself, and "
        "list its JSON under `results` in dbt_rca.yml."
    )


def missing_extra(tool: str, requirement: str) -> RcaError:
    return RcaError(f'{tool} is not installed. Install it with: pip install "{requirement}"')
