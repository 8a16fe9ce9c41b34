"""YAML as people write it for dbt, with `env_var` in its values."""

import datetime
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from hashlib import md5
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from dbt_rca.domain.errors import RcaError

if TYPE_CHECKING:
    from jinja2 import Template

MAX_BYTES = 10 * 1024**2
MOST_VALUES = 500_000


class _UniqueKeys(yaml.SafeLoader):
    """Of a key written twice, PyYAML would silently keep the last."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node: yaml.MappingNode = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key {key.value} is there twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node


class IndentedDumper(yaml.SafeDumper):
    """Indents lists as dbt's own examples do, so that the text can be pasted among them."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def read_yaml(path: Path, *, unique_keys: bool = False) -> Mapping[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise RcaError(f"{path} is larger than 10 MiB, the most that dbt-rca reads.")
        return parse_yaml(path.read_bytes(), str(path), unique_keys=unique_keys)
    except OSError as error:
        raise RcaError(f"Cannot read {path}: {error.strerror}.") from error


def parse_yaml(content: bytes | str, name: str, *, unique_keys: bool = False) -> Mapping[str, Any]:
    """Errors give the line but do not quote it, since it may hold a password."""
    try:
        document = yaml.load(content, _UniqueKeys if unique_keys else yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise RcaError(f"{name}{line}: not valid YAML ({error.problem}).{_unseen(error)}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise RcaError(f"{name} is not valid YAML in UTF-8 ({reason}).") from None
    if not isinstance(document, dict | None):
        raise RcaError(f"{name} must be a YAML mapping, such as `key: value`.")
    if next(islice(_values_in(document), MOST_VALUES, None), None):
        raise RcaError(
            f"{name} holds over {MOST_VALUES:,} values once its anchors are filled in,"
            " the most that dbt-rca reads."
        )
    return document or {}


def _unseen(error: yaml.MarkedYAMLError) -> str:
    """Names the character that an editor does not show."""
    mark = error.problem_mark
    text = (mark and mark.buffer) or ""
    if "\xa0" in text:
        return " It has a no-break space, as text copied from a web page may."
    return " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""


def _values_in(document: object) -> Iterator[bool]:
    """One for each value. An anchor counts whenever it is used, and endlessly within itself."""
    waiting: list[Iterable[object]] = [[document]]
    while waiting:
        for value in waiting.pop():
            yield True
            if isinstance(value, dict | list):
                waiting.append(value.values() if isinstance(value, dict) else value)


def render(text: str, variables: Mapping[str, Any] | None = None) -> str:
    """Evaluates the Jinja that dbt allows in a profile. Raises `ValueError` if it cannot."""
    return _render(text, _env_var, dict(variables or {}).get)


def is_steered(text: str, variables: Mapping[str, Any]) -> bool:
    """Whether its Jinja reads a var or an environment variable that is set."""
    found = []

    def reader(values: Mapping[str, Any]) -> Callable[..., object]:
        def read(name: str, default: object = None) -> object:
            found.append(name in values)
            return values.get(name, default)

        return read

    with suppress(ValueError):
        _render(text, reader(os.environ), reader(variables))
    return any(found)


def _render(text: str, env_var: Callable[..., object], var: Callable[..., object]) -> str:
    if "{{" not in text and "{%" not in text:
        return text
    from jinja2 import TemplateError

    try:
        return _template(text).render(env_var=env_var, var=var)
    except (TemplateError, TypeError, ArithmeticError, re.error, yaml.YAMLError) as error:
        raise ValueError(f"cannot evaluate its Jinja ({error})") from None


@lru_cache(maxsize=256)
def _template(text: str) -> "Template":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    jinja = SandboxedEnvironment(undefined=StrictUndefined)
    jinja.filters |= dict.fromkeys(("as_text", "as_bool", "as_number", "as_native"), str)
    helpers = {
        "fromjson": lambda value, _=None: json.loads(value),
        "fromyaml": lambda value, _=None: yaml.safe_load(value),
        "local_md5": lambda value: md5(value.encode(), usedforsecurity=False).hexdigest(),
        "modules": {"re": {name: getattr(re, name) for name in re.__all__}, "datetime": datetime},
    }
    return jinja.from_string(text, helpers)


def _env_var(name: str, default: object = None) -> object:
    value = os.environ.get(name, default)
    if value is None:
        raise ValueError(f"the environment variable {name} is not set")
    return value
