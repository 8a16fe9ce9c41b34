"""One error, with all that a rule needs to explain it."""

import re
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from dbt_rca.dbt_io.lines import line_in_file
from dbt_rca.diagnose.errors.classify import Verdict, classify
from dbt_rca.diagnose.errors.messages import Message
from dbt_rca.diagnose.errors.probes import Probe, Probes
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.incident import Evidence, Incident, Origin, incident_id
from dbt_rca.domain.project import Node, label_of
from dbt_rca.domain.run import NodeResult
from dbt_rca.domain.wording import clipped

_QUOTED = 400


@dataclass(frozen=True, kw_only=True)
class Failure:
    scene: RunContext
    probes: Probes
    result: NodeResult
    node: Node
    """The node whose SQL failed: that of the result, or a view or ephemeral model that it reads."""
    message: Message
    verdict: Verdict
    alike: int = 1
    """How many nodes of the run miss the same column."""
    is_of_run: bool = False
    """It stopped the whole run, and the node is only the one that dbt was reading, if any."""

    @property
    def is_in_view(self) -> bool:
        return self.node.id != self.result.node and not self.is_inlined

    @property
    def is_inlined(self) -> bool:
        return self.node.id != self.result.node and self.node.materialized == "ephemeral"

    @property
    def column(self) -> str:
        """The column that the message names, without its table."""
        return self._unqualified(self.verdict.column)

    @property
    def place(self) -> Origin:
        """A Python model runs from a copy elsewhere, so a frame is known by the line it quotes."""
        node, lines = self.node, [line.strip() for line in self.node.raw_code.splitlines()]
        for number, quoted in self.message.frames if node.language == "python" else ():
            if lines[number - 1 : number] == [quoted]:
                line = line_in_file(self.scene.project, node.file, node.raw_code, number - 1)
                return Origin(node=node.id, file=node.file, line=line, sql=quoted)
        return Origin(node=node.id, file=node.file or self.message.file)

    def spelled(self, name: str, supplier: Node) -> str:
        """A lower-case column name, in the letter case of its table or of the SQL that reads it."""
        written = re.search(f'["`]({re.escape(name)})["`]', self.node.compiled_code or "", re.I)
        known = self.probes.spellings(supplier).get(name) or (written[1] if written else name)
        return name if known == self.probes.folded(name, quoted=False) else known

    def is_like(self, probe: Probe | None) -> bool:
        """Whether a query failed with the same kind of error, about the same column."""
        if probe is None or probe.error is None:
            return False
        other = classify(probe.error)
        column = self._unqualified(other.column)
        return other.kind == self.verdict.kind and column.lower() == self.column.lower()

    def incident(self, *because: str, **fields: Any) -> Incident:
        """What the message alone says, with a rule's further reasons and better fields."""
        verdict, failed = self.verdict, self.scene.project.label(self.result.node)
        # When the run stopped, this is all that there is to read, so a short error is given whole.
        is_whole = self.is_of_run and len(self.message.in_one_line) <= _QUOTED
        said = self.message.in_one_line if is_whole else self.message.gist
        whys = [f"dbt reported: {clipped(said, _QUOTED)}"] if said else []
        if verdict.cause is Cause.NO_RESULTS:  # These words are dbt-rca's own.
            whys = [said[:1].lower() + said[1:]]
        is_proven = fields.get("confidence") is Confidence.PROVEN
        if self.is_in_view:
            whys.append(f"{failed} reads the view {self.node.label}, which fails in the same way")
        if self.is_inlined:
            whys.append(f"{failed} inlines {self.node.label}, which fails in the same way alone")
        error = Evidence(claim=f"The error of {failed}", result=({"error": self.message.whole},))
        is_known = verdict.category is not Category.UNKNOWN
        plain = Incident(
            id=self._id(),
            statement="",
            because=(*whys, *because),
            cause=verdict.cause,
            category=verdict.category,
            confidence=Confidence.LIKELY if is_known else Confidence.UNKNOWN,
            transient=verdict.transient,
            outcome_unknown=verdict.outcome_unknown,
            origin=self.place,
            symptoms=(self.result.node,),
            next_step=verdict.check if is_proven else " ".join(verdict.first_checks),
        )
        return replace(plain, **fields | {"evidence": (error, *fields.get("evidence", ()))})

    def upstream_incident(self, supplier: Node, *because: str, **fields: Any) -> Incident:
        """The fault is a change in the columns of a node further up, and all it broke is one."""
        cause = Cause.SCHEMA_CHANGE if supplier.is_input else Cause.CODE_CHANGE
        category = Category.DATA if supplier.is_input else Category.LOGIC
        named = {"id": incident_id(cause, supplier.id), "cause": cause, "category": category}
        return self.incident(*because, **named | fields)

    def _unqualified(self, name: str | None) -> str:
        """A dot belongs to the name where the SQL has it within quotes."""
        parts = (name or "").split(".")
        endings = (".".join(parts[start:]) for start in range(len(parts)))
        return next(
            (it for it in endings if f'"{it}"' in (self.node.compiled_code or "")), parts[-1]
        )

    def _id(self) -> str:
        verdict = self.verdict
        if verdict.shared == "run":
            return incident_id(verdict.cause)
        if verdict.shared == "node":
            return incident_id(verdict.cause, self.node.id)
        subject = self.column or verdict.relation or verdict.name
        return incident_id(verdict.kind, subject or self.message.fingerprint(self.node.name))


def node_from_id(node_id: str, compiled_code: str | None = None) -> Node:
    """As much of a node as can be known without a manifest."""
    kind = node_id.partition(".")[0]
    return Node(id=node_id, kind=kind, name=label_of(node_id), compiled_code=compiled_code)
