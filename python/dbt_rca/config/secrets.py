"""Keeps the secrets that a run can see, and takes them out of whatever is shown or stored."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from dbt_rca.config.placeholders import MASK, PLACEHOLDER, check_of, placeholder
from dbt_rca.config.secret_values import (
    SECRET_NAME,
    Reach,
    named_secrets,
    pattern_of,
    reach_of,
    spellings,
)
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Run

__all__ = ["MASK", "SECRETS", "Secrets"]

_PUBLIC_NAMES = ("type", "user", "database", "dbname", "catalog", "schema", "host", "name")
_PREFIXES = ("DBT_", "GITHUB_")
# Records and runs are found again by these, and a model may well stamp its rows with one.
_IDENTIFYING_FIELDS = ("commit", "job", "target", "invocation_id", "run_url")
_ELLIPSIS = re.compile(r"(\.\.\.|…)")
_SHORTEST_PART = 6

T = TypeVar("T")


class Secrets:
    def __init__(self) -> None:
        self._named: set[str] = set()
        self._inputs: dict[str, tuple[str, Reach]] = {}
        self._public: set[str] = set()
        self._spellings: dict[str, tuple[str, Reach]] = {}
        self._pattern = re.compile("")
        self._has_placeholders = False

    def learn(self, *sources: Mapping[str, Any]) -> None:
        """Goes by names, in the environment and in mappings such as a profile and vars."""
        ours = {name: value for name, value in os.environ.items() if name.startswith(_PREFIXES)}
        found = {secret for source in (ours, *sources) for secret in named_secrets(source)}
        # With `user: postgres` and `password: postgres`, the word is in every table's name.
        public = {str(source.get(name)) for source in sources for name in _PUBLIC_NAMES}
        self._named |= found - public
        self._compile()

    def learn_inputs(
        self, values: Iterable[tuple[str, str]], at_most: Reach = Reach.EVERYWHERE
    ) -> None:
        """Values that reach SQL from outside the project, each after its variable's name."""
        for name, written in values:
            value, named = written.strip(), set(named_secrets(written, name))
            reach = Reach.EVERYWHERE if value in named else min(at_most, reach_of(value))
            self._inputs.setdefault(value, (name, reach))
            self._named |= named - {value}
        self._compile()

    def allow(self, names: Iterable[object]) -> None:
        """An input that is a part of one of these is no secret: schemas, folders and the like."""
        self._public |= {str(name).lower() for name in names if name}
        self._compile()

    def appear_in(self, text: str) -> bool:
        return any(spelling in text for spelling in self._spellings)

    def scrub(self, value: T) -> T:
        """The same text, record or collection, with each secret masked.

        A project or a run is `sealed` instead, since its SQL is read again.
        """
        if isinstance(value, Project | Run):
            return self.sealed(value)
        is_needed = self._spellings or self._has_placeholders
        return cast(T, self._each_text(value, self._masked)) if is_needed else value

    def sealed(self, value: T) -> T:
        """With a placeholder for each secret, which `restored` can fill in."""
        return cast(T, self._each_text(value, self._sealed)) if self._spellings else value

    def restored(self, value: T) -> T:
        """With each secret back that is known again. One that was rotated stays a placeholder."""
        return cast(T, self._each_text(value, self._restored))

    def _compile(self) -> None:
        public = "\n".join(self._public) if self._inputs else ""
        secrets = {
            value: (name, reach)
            for value, (name, reach) in self._inputs.items()
            if reach and value.lower() not in public
        }
        for value in self._named:
            secrets[value] = (self._inputs.get(value, ("",))[0], Reach.EVERYWHERE)
        known = {each: about for value, about in secrets.items() for each in spellings(value)}
        if known != self._spellings:
            longest_first = sorted(known, key=len, reverse=True)
            self._pattern = re.compile("|".join(pattern_of(s, known[s][1]) for s in longest_first))
            self._spellings = known

    def _each_text(self, value: object, change: Callable[[str], str]) -> object:
        if isinstance(value, str) and not isinstance(value, Enum):
            return change(value)
        if isinstance(value, Struct):
            names = (name for name in value.__struct_fields__ if name not in _IDENTIFYING_FIELDS)
            return replace(value, **{n: self._each_text(getattr(value, n), change) for n in names})
        if isinstance(value, Mapping):
            return {
                key: MASK if self._is_numeric_secret(key, item) else self._each_text(item, change)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            items = [self._each_text(item, change) for item in value]
            return items if isinstance(value, list) else tuple(items)
        return value

    def _masked(self, text: str) -> str:
        text = self._pattern.sub(MASK, text) if self.appear_in(text) else text
        return self._without_parts(PLACEHOLDER.sub(MASK, text) if MASK in text else text)

    def _sealed(self, text: str) -> str:
        def stand_in(found: re.Match[str]) -> str:
            return placeholder(self._spellings[found[0]][0], found[0])

        text = self._pattern.sub(stand_in, text) if self.appear_in(text) else text
        return self._without_parts(text)

    def _restored(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            # Today's project may no longer read the variable.
            if (name := found["name"]) in os.environ:
                self.learn_inputs([(name, os.environ[name])])
            known = {*self._spellings, *self._inputs}
            fitting = [each for each in known if check_of(each) == found["check"]]
            self._has_placeholders |= not fitting
            return fitting[0] if fitting else found[0]

        return PLACEHOLDER.sub(value, text) if MASK in text else text

    def _without_parts(self, text: str) -> str:
        """Engines and reports shorten long lines, which can leave a part of a secret."""
        if "..." not in text and "…" not in text:
            return text
        pieces = _ELLIPSIS.split(text)
        long = [each for each, (_, reach) in self._spellings.items() if reach is Reach.EVERYWHERE]
        for at in range(0, len(pieces), 2):
            piece, follows_a_cut, is_cut = pieces[at], at > 0, at < len(pieces) - 1
            for secret in long:
                if follows_a_cut and is_cut and len(piece) >= _SHORTEST_PART and piece in secret:
                    piece = MASK
                if follows_a_cut and (size := _overlap(secret, piece)):
                    piece = MASK + piece[size:]
                if is_cut and (size := _overlap(piece, secret)):
                    piece = piece[:-size] + MASK
            pieces[at] = piece
        return "".join(pieces)

    def _is_numeric_secret(self, name: object, value: object) -> bool:
        is_known = isinstance(value, int) and str(value) in self._spellings
        return is_known and bool(SECRET_NAME.search(str(name)))


# One for the process, so that even an error on its way out of the command is scrubbed.
SECRETS = Secrets()


def _overlap(first: str, second: str) -> int:
    """How much of the end of the first is the start of the second, if that is enough to tell."""
    sizes = range(min(len(first), len(second)), _SHORTEST_PART - 1, -1)
    return next((size for size in sizes if first.endswith(second[:size])), 0)
