"""The warehouse as it was at a date or a git ref: that code, and the batches loaded by then."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from pathlib import Path

from msgspec.structs import replace
from sqlglot import exp

from dbt_rca.dbt_io import git
from dbt_rca.diagnose.changes.parts import parts_of
from dbt_rca.diagnose.monitors.periods import clock_of
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.diagnose.why.periods import moment_in
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node
from dbt_rca.domain.wording import in_utc, listed
from dbt_rca.sql.build import Expr, count, count_if, numbered
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import in_order
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.sql.variants import without
from dbt_rca.trace.refs import loading_of
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.seeds import seed_rows
from dbt_rca.worlds.world import Edits, World


@dataclass(frozen=True)
class Past:
    moment: datetime
    commit: str | None
    code: Edits
    """What each table whose SQL or seed has changed was defined as."""
    later: Mapping[Stored, Expr]
    """In each source, the rows that were loaded since."""
    data: World
    """Those batches, under today's code."""
    notes: Sequence[str]

    def relation(self, root: Relation) -> Relation:
        return self.data.editing(self.code).relation(root)

    def definition(self, stored: Stored) -> Relation | None:
        return self.code.get(stored) or self.data.definition(stored)


def replaying(tracer: Tracer) -> World:
    """Incremental models are recomputed. A snapshot's history cannot be, and stays."""
    snapshots = {node.id for node in tracer.project.nodes.values() if node.kind == "snapshot"}
    return World(tracer, refreshes=True, kept=snapshots)


def past_of(scene: RunContext, tracer: Tracer, node: Node, since: str) -> Past:
    root, world = scene.project.root, replaying(tracer)
    moment, commit = _moment_of(root, since)
    nodes = [scene.project.nodes[n] for n in (node.id, *scene.project.ancestors(node.id))]
    try:
        code = code_at(scene, tracer, commit, nodes) if commit else {}
    except Untraceable as error:
        raise RcaError(f"The code at --since {since} cannot be run today: {error}.") from error
    table = tracer.models.table(node)
    behind = in_order([table, *code.values()], world.behind)
    ends = [r for r in behind if isinstance(r, Stored) and not world.behind(r)]
    ends = [r for r in ends if not ((own := tracer.node_of(r)) and own.kind == "seed")]
    later = _loaded_after(tracer, ends, moment)
    edits: Edits = {end: without(tracer.graph, Rows(end, rows)) for end, rows in later.items()}
    notes = []
    if unknown := [end.label for end in ends if end not in later]:
        notes.append(f"No load time shows what {listed(unknown)} held then, so today's rows count.")
    if commit is None:
        notes.append("git has no commit from then, so today's code counts.")
    if not (later or code or commit) and unknown:
        raise RcaError(f"--since {since} has nothing to go by. {' '.join(notes)} Use --against.")
    return Past(moment, commit, code, later, world.editing(edits), notes)


def code_at(scene: RunContext, tracer: Tracer, commit: str, nodes: Sequence[Node]) -> Edits:
    """The tables among these that were defined otherwise at a commit."""
    project, models = scene.project, tracer.models
    edited = git.files_changed(project.root, commit) if project.root else set()
    changed = {n.id for n in nodes if any(part.file in edited for part in parts_of(project, n))}
    inlined = [each for each in changed if project.nodes[each].relation is None]
    changed |= set(project.descendants(*inlined))
    tables = [node for node in nodes if node.id in changed and node.relation]
    edits: dict[Relation, Relation] = {}
    wanted = [node.id for node in tables if node.kind == "model"]
    compiled = scene.compiler.compile_at(commit, wanted) if wanted and scene.compiler else {}
    if wanted and not compiled:
        raise Untraceable(f"dbt cannot compile the project as of commit {commit[:7]}")
    for node in tables:
        if node.kind == "seed" and project.root and node.file in edited:
            with git.exported(project.root, commit) as folder:
                if folder and (folder / str(node.file)).exists():
                    table, then = models.table(node), replace(project, root=folder)
                    edits[table] = seed_rows(tracer, node, table, project=then)
        elif (sql := compiled.get(node.id)) and sql != models.full_sql(node):
            edits[models.table(node)] = models.defined_as(node, sql)
    return edits


def _loaded_after(tracer: Tracer, ends: Sequence[Stored], moment: datetime) -> dict[Stored, Expr]:
    """A table that is loaded whole each time has no rows from before, and is left out."""
    later: dict[Stored, Expr] = {}
    for end in ends:
        node, loaded = tracer.node_of(end), loading_of(tracer, end).time
        if loaded and (node is None or node.is_input):
            clock = clock_of(tracer, end, loaded.name if isinstance(loaded, exp.Column) else "")
            later[end] = loaded > clock.at(moment.replace(tzinfo=None))
    if not later:
        return {}
    kept = (Rows(end).select({"n": count() - count_if(rows)}) for end, rows in later.items())
    sizes = tracer.counts(**numbered(kept)).records[0].values()
    some = {end: later[end] for end, size in zip(later, sizes, strict=True) if size}
    return some or later


def _moment_of(root: Path | None, since: str) -> tuple[datetime, str | None]:
    """A day lasts to its end, in UTC."""
    text, moment = since.strip(), None
    if (read := moment_in(exp.Literal.string(text))) and "%d" in read[1] and "%H" not in read[1]:
        moment = datetime.combine(date(*read[0].timetuple()[:3]), time.max, UTC)
    elif "-" in text:
        with suppress(ValueError):
            moment = in_utc(datetime.fromisoformat(text.removesuffix(" UTC")))
    commit = git.commit_at(root, "HEAD" if moment else text, moment) if root else None
    if moment:
        return moment, commit.id if commit else None
    if commit is None:
        raise RcaError(f"--since {since!r} is neither a date, such as 2026-06-01, nor a git ref.")
    return commit.at, commit.id
