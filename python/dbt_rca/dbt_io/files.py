"""Reads dbt's JSON files, with one message for each way that can go wrong, and writes files."""

import json
import os
import shutil
from codecs import BOM_UTF8
from pathlib import Path
from typing import TypeVar

import msgspec

from dbt_rca.domain.errors import RcaError

MANIFEST = "manifest.json"
RUN_RESULTS = "run_results.json"
SOURCES = "sources.json"
PARSE_CACHE = "partial_parse.msgpack"
MAX_BYTES = 2 * 1024**3

T = TypeVar("T")


def decode(path: Path, shape: type[T]) -> T:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise RcaError(f"{path} is larger than 2 GiB, the most that dbt-rca reads.")
        content = path.read_bytes().removeprefix(BOM_UTF8)
        return _decoded(content, shape)
    except OSError as error:
        raise RcaError(f"Cannot read {path}: {error.strerror}.") from error
    except msgspec.ValidationError as error:
        raise RcaError(
            f"{path} is not a {path.name} as dbt writes it ({error}). Run dbt again to rewrite it."
        ) from error
    except (ValueError, RecursionError) as error:
        raise RcaError(
            f"{path} is cut short or is not UTF-8 JSON ({error}). Run dbt again to rewrite it."
        ) from error


def write_whole(path: Path, content: bytes) -> None:
    """Through a second file, so that a full disk cannot leave this one cut short."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.dbt-rca")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _decoded(content: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(content, type=shape, strict=False)
    except msgspec.DecodeError:
        # dbt writes a `.inf` in the project's YAML as Infinity, which only Python's decoder takes.
        return msgspec.convert(json.loads(content), shape, strict=False)
