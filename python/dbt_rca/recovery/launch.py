"""Reads how a run was started, so that a resume can repeat its flags."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from dbt_rca.config.yaml_files import parse_yaml
from dbt_rca.domain.aftermath import FAVOR_STATE, Launch
from dbt_rca.domain.run import Location, Run
from dbt_rca.domain.wording import in_utc

_COMMANDS = ("build", "run", "test", "seed", "snapshot", "source", "freshness")
_SPELLINGS = {
    **dict.fromkeys(("-s", "-m", "--models", "--model"), "--select"),
    "--resource-types": "--resource-type",
    "--exclude-resource-types": "--exclude-resource-type",
    "-t": "--target",
    "-f": "--full-refresh",
    "-x": "--fail-fast",
}
_SELECTING = (
    *("--select", "--exclude", "--selector", "--indirect-selection"),
    *("--resource-type", "--exclude-resource-type"),
)
# Each step writes these afresh, or must not have them.
_REWRITTEN = (
    *("--project-dir", "--profiles-dir", "--profile", "--target", "--vars", "--full-refresh"),
    *("--event-time-start", "--event-time-end", "--no-write-json", "--output", "-o"),
)
# What run_results.json says of flags that may have come from a plain dbt or from variables.
_RECORDED = (
    *("select", "exclude", "selector", "resource_types", "exclude_resource_types", "state"),
    *("defer", "defer_state", "favor_state", "threads", "fail_fast", "store_failures", "empty"),
    *("warn_error", "warn_error_options", "full_refresh", "event_time_start", "event_time_end"),
    *("indirect_selection", "sample", "target"),
)
_SWITCHES = (
    *("--debug", "-d", "--defer", "--fail-fast", "--favor-state", "--quiet", "-q", "--warn-error"),
    *("--partial-parse", "--use-colors", "--cache-selected-only", "--single-threaded"),
)


def launch_of(run: Run, location: Location) -> Launch:
    # Without results, `args` is from dbt's log, where only the command line can be relied on.
    recorded = run.args if "which" in run.args or "select" in run.args else {}
    logged = [] if recorded else str(run.args.get("invocation_command", "")).split()[1:]
    command, typed = _options(run.argv or logged)
    options = {**dict(_recorded(recorded)), **typed}
    if logged and not run.argv:
        location = _as_logged(location, typed)
    if options.get("--indirect-selection") == ["eager"]:
        del options["--indirect-selection"]
    repeated = [name for name in options if name not in (*_SELECTING, *_REWRITTEN)]
    return Launch(
        command=run.command if run.command in _COMMANDS else command or "build",
        selection=_words(options, [name for name in options if name in _SELECTING]),
        options=_words(options, repeated),
        location={
            "profile": location.profile,
            "profiles_dir": str(location.profiles_dir or ""),
            "target": location.target,
            "vars": dict(location.vars),
        },
        names_target="--target" in options,
        full_refresh="--full-refresh" in options,
        event_time_start=_time(options.get("--event-time-start")),
        event_time_end=_time(options.get("--event-time-end")),
        started_at=run.started_at or run.finished_at or datetime.now(UTC),
        invocation_id=run.invocation_id,
        is_known=run.argv is not None or "select" in run.args or bool(logged),
    )


def command_in(argv: Sequence[str]) -> str:
    return _options(argv)[0] or "build"


def is_full_refresh(run: Run) -> bool:
    return bool(
        run.args.get("full_refresh") is True or "--full-refresh" in _options(run.argv or ())[1]
    )


def listing_arguments(launch: Launch) -> list[str]:
    """What `dbt ls` needs to choose the same nodes."""
    _, options = _options(launch.options)
    return [*launch.selection, *_words(options, [name for name in options if name == "--state"])]


def deferral(launch: Launch) -> dict[str, object]:
    """Its --defer flags, as run_results.json would name them.

    Without --favor-state, since a table is compared with what this target's tables give.
    """
    _, options = _options([word for word in launch.options if word != FAVOR_STATE])
    return {name[2:].replace("-", "_"): next(iter(given), True) for name, given in options.items()}


def _as_logged(location: Location, options: Mapping[str, list[str]]) -> Location:
    """The log does not quote values, so those with spaces are put together again."""
    given = {name: " ".join(values) for name, values in options.items()}
    return replace(
        location,
        profile=given.get("--profile", location.profile),
        target=given.get("--target", location.target),
        vars={**parse_yaml(given.get("--vars", ""), "The logged --vars"), **location.vars},
    )


def _options(argv: Sequence[str]) -> tuple[str | None, dict[str, list[str]]]:
    """dbt's command, and each option with its values. Options may precede the command."""
    command, name = None, ""
    options: dict[str, list[str]] = {}
    for word in argv:
        if word.startswith("-"):
            name, values = _split(word)
            earlier = options.get(name, []) if name in _SELECTING else []
            options[name] = earlier + values
        elif command is None and word in _COMMANDS and not _awaits_value(name, options):
            command, name = word, ""
        elif name:
            options[name].append(word)
    return command, options


def _split(word: str) -> tuple[str, list[str]]:
    name, value = word.partition("=")[::2] if word.startswith("--") else (word[:2], word[2:])
    return _SPELLINGS.get(name, name), [value] if value else []


def _awaits_value(name: str, options: Mapping[str, list[str]]) -> bool:
    is_switch = not name or name in _SWITCHES or name.startswith("--no-")
    return not is_switch and not options[name]


def _recorded(args: Mapping[str, Any]) -> Iterator[tuple[str, list[str]]]:
    for key in _RECORDED:
        value = args.get(key)
        name, _ = _split("--" + key.replace("_", "-"))
        if isinstance(value, Mapping):
            if given := {part: item for part, item in value.items() if item}:
                yield name, [json.dumps(given)]
        elif value:
            items = value if isinstance(value, list | tuple) else [] if value is True else [value]
            yield name, [str(item) for item in items]


def _words(options: Mapping[str, list[str]], names: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for name in names for word in (name, *options[name]))


def _time(values: Sequence[str] | None) -> datetime | None:
    try:
        return in_utc(datetime.fromisoformat(values[0])) if values else None
    except ValueError:  # dbt refused it too, so no batch was run.
        return None
