"""A project folder and its warehouse, taken from the last good night to a failed build."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from benchmarks.incidents import repository
from benchmarks.incidents.catalog import INCIDENTS
from benchmarks.incidents.loading import copy_schema, load
from benchmarks.incidents.records import Incident
from benchmarks.incidents.scenario import last_good_night, play
from benchmarks.incidents.warm_dbt import NotAsPlanned, invoke
from support.engines import Database
from support.projects import REPOSITORY, DbtProject

_RECORD = "stage.json"
_MERGES = REPOSITORY / "integration_tests" / "support" / "parquet_merges.sql"


class _MovableProject(DbtProject):
    @property
    def env(self) -> dict[str, str]:
        # With one profile for every copy, dbt parses only the files that differ.
        return super().env | {"RCA_TEST_DUCKDB_PATH": self.db.file.name}


@dataclass
class Stage:
    project: DbtProject
    seed: int
    incident: Incident

    @classmethod
    def green(cls, folder: Path, engine: str, incident: Incident, seed: int) -> "Stage":
        """The incident's project after its last good run."""
        folder.mkdir(parents=True, exist_ok=True)
        project, night = _project(folder, engine), last_good_night(incident.project, seed)
        project.db.execute("create schema {schema}")
        load(project, night.tables, {})
        if engine == "spark":
            project.write({"macros/parquet_merges.sql": _MERGES.read_text(encoding="utf-8")})
        repository.start_afresh(project, night)
        project.rca("build", exits=0)
        return cls(project, seed, incident)._saved()

    @classmethod
    def open(cls, folder: Path) -> "Stage":
        record = json.loads((folder / _RECORD).read_bytes())
        project = _project(folder, record["engine"], record["schema"])
        return cls(project, record["seed"], INCIDENTS[record["incident"]])

    @classmethod
    def all_in(cls, work: Path) -> list["Stage"]:
        return [cls.open(path.parent) for path in work.glob(f"*/{_RECORD}")]

    def copy(self, folder: Path, incident: Incident | None = None) -> "Stage":
        shutil.copytree(self.project.root, folder, symlinks=True, dirs_exist_ok=True)
        db = self.project.db
        if db.engine == "duckdb":
            twin = _project(folder, db.engine, db.schema)
        else:
            # On a server the copy needs a schema of its own, and its past runs must speak of it.
            twin = _project(folder, db.engine)
            copy_schema(db, twin.db)
            old, new = db.schema.encode(), twin.db.schema.encode()
            for path in (*folder.glob("target/*.json"), *folder.glob(".dbt_rca/**/*.json")):
                path.write_bytes(path.read_bytes().replace(old, new))
        return Stage(twin, self.seed, incident or self.incident)._saved()

    def set_scene(self, mended: bool = False) -> None:
        """Moves on from the last good night to just before the build that should fail."""
        before = last_good_night(self.incident.project, self.seed)
        *earlier, last = play(self.incident, self.seed, mended).nights
        if last.first_commit != before.files:
            repository.start_afresh(self.project, last)
        for night in (*earlier, last):
            load(self.project, night.tables, before.tables)
            repository.commit(self.project, night.files, "Tidy the models")
            self.project.db.execute(*night.statements)
            if night is not last and not self.dbt("build"):
                raise NotAsPlanned(f"{self.incident.name} failed a night too early.")
            before = night

    def mend(self) -> None:
        """Puts the sources and the code right, and leaves dbt's tables as they are."""
        broken, mended = (play(self.incident, self.seed, done).nights[-1] for done in (False, True))
        load(self.project, mended.tables, broken.tables)
        edits = {
            name: text for name, text in mended.files.items() if broken.files.get(name) != text
        }
        repository.commit(self.project, edits, "Fix the failed build")

    def dbt(self, *args: str) -> bool:
        with self.entered():
            return invoke(args)

    @contextmanager
    def entered(self) -> Iterator[None]:
        with chdir(self.project.root), patch.dict(os.environ, self.project.env, clear=True):
            yield

    def drop(self) -> None:
        self.project.db.drop()
        shutil.rmtree(self.project.root)

    def _saved(self) -> "Stage":
        db = self.project.db
        record = {"engine": db.engine, "schema": db.schema, "seed": self.seed}
        self.project.write({_RECORD: json.dumps(record | {"incident": self.incident.name})})
        return self


@dataclass
class Bench:
    """Builds each project green once, and copies that for every incident."""

    work: Path
    engine: str
    seed: int = 1

    def prepare(self, incident: Incident, mended: bool = False) -> Stage:
        """With `mended`, the same nights as they would have gone with the fault put right."""
        folder = self.work / (f"{incident.name}.mended" if mended else incident.name)
        if (folder / _RECORD).exists():
            Stage.open(folder).drop()
        stage = self._green(incident).copy(folder, incident)
        stage.set_scene(mended)
        if stage.dbt("build") != mended:
            raise NotAsPlanned(f"{folder.name} should {'pass' if mended else 'fail'}.")
        return stage

    def _green(self, incident: Incident) -> Stage:
        folder = self.work / f"green.{incident.project}.{self.engine}.{self.seed}"
        if (folder / _RECORD).exists():
            return Stage.open(folder)
        shutil.rmtree(folder, ignore_errors=True)
        return Stage.green(folder, self.engine, incident, self.seed)


def _project(folder: Path, engine: str, *schema: str) -> DbtProject:
    return _MovableProject(folder.resolve(), Database(engine, folder.resolve(), *schema))
