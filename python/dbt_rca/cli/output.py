"""Sends a command's result to standard output and to files, and all else to the right stream."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self, TextIO

from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.project import Project
from dbt_rca.domain.terminal import Terminal
from dbt_rca.domain.wording import printable
from dbt_rca.report import Context, format_of, render, show

if TYPE_CHECKING:
    from rich.status import Status

    from dbt_rca.report import Document


class Output:
    def __init__(
        self, output_format: str = "text", reports: Sequence[Path] = (), verbose: bool = False
    ) -> None:
        self.format, self.verbose = output_format, verbose
        # Checked now, so that a mistyped extension does not waste a whole dbt run.
        self._reports = {path: format_of(path) for path in reports}
        self._spinner: Status | None = None
        self.is_cut_short = False
        """Standard output took no more, for a reason that its reader did not choose."""
        for_people = sys.stdout if output_format == "text" else sys.stderr
        self.terminal = Terminal(
            echo=lambda line: self._write(for_people, line),
            echo_error=lambda line: self._write(sys.stderr, line),
            say=lambda text: self._write(for_people, _line(text)),
            warn=lambda text: self._write(sys.stderr, _line(f"Warning: {text}")),
            progress=self._progress,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_spinner()

    @property
    def formats(self) -> set[str]:
        return {self.format, *self._reports.values()}

    def emit(self, document: "Document", context: Context | None = None) -> None:
        """A file that cannot be written is a warning: the exit code belongs to the run."""
        self._stop_spinner()
        document, context = SECRETS.scrub(document), context or Context()
        context = replace(
            SECRETS.scrub(replace(context, project=Project())),
            project=context.project,
            verbose=self.verbose,
        )
        for path, file_format in self._reports.items():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(render(document, file_format, context), encoding="utf-8")
            except OSError as error:
                self.terminal.warn(f"Cannot write {path}: {error.strerror}.")
        if self.format == "text" and sys.stdout.isatty():
            show(document, context)
        else:
            self._write(sys.stdout, render(document, self.format, context))

    def _write(self, stream: TextIO, text: str) -> None:
        self._stop_spinner()
        try:
            stream.write(text)
            stream.flush()
        except OSError as error:
            # The run must still end in order. A broken pipe means that the reader has seen enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            if stream is sys.stdout and not isinstance(error, BrokenPipeError):
                self.is_cut_short = True
                self.terminal.warn(f"Cannot write the output: {error.strerror}.")

    def _progress(self, step: str) -> None:
        if not sys.stderr.isatty():
            return
        from rich.console import Console
        from rich.text import Text

        if self._spinner is None:
            self._spinner = Console(stderr=True).status("")
            self._spinner.start()
        self._spinner.update(Text(_line(step).strip()))

    def _stop_spinner(self) -> None:
        spinner, self._spinner = self._spinner, None
        if spinner:
            spinner.stop()


def _line(text: str) -> str:
    return printable(SECRETS.scrub(text)) + "\n"


def agrees(question: str) -> bool:
    # Only a terminal echoes the answer's line end.
    end = " " if sys.stdin.isatty() else "\n"
    print(f"{question} [y/N]", end=end, file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
