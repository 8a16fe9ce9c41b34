"""Where things stand in a YAML text, and how new things are spelled to stand beside them."""

import re
import sys
from typing import Any

import yaml
from yaml.nodes import CollectionNode, MappingNode, Node, ScalarNode

from dbt_rca.config.yaml_files import IndentedDumper

ALIAS = "alias"


class Layout(yaml.SafeLoader):
    """Composes a tree in which an alias keeps its own position instead of its anchor's."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.text = re.sub("\r(?!\n)", "\n", text)
        self.reused: set[Node] = set()
        self.root = self.get_single_node()

    def compose_node(self, parent: Node | None, index: Node | int | None) -> Node:
        event: Any = self.peek_event()  # type: ignore[no-untyped-call]
        is_alias = isinstance(event, yaml.AliasEvent)
        node = super().compose_node(parent, index)
        if not is_alias:
            return node
        self.reused.add(node)
        return ScalarNode(ALIAS, event.anchor, event.start_mark, event.end_mark)

    def end_of(self, node: Node) -> int:
        """Just past the node's last token. Its own end mark also takes in the comments after."""
        if isinstance(node, CollectionNode) and not node.flow_style:
            return self.end_of(last_child(node))
        return int(node.end_mark.index)

    def line_after(self, node: Node, indent: int) -> int:
        """The start of the line below the node and below the comments indented under it."""
        end = self.end_of(node)
        if self.text[end - 1] != "\n":  # A block scalar has its line break already.
            end = self.text.index("\n", end) + 1
        comments = re.compile(rf"(?: {{{indent + 1},}}#.*\n)*").match(self.text, end)
        return comments.end() if comments else end

    def indent_of(self, node: CollectionNode) -> int:
        """The column of a block's keys or dashes."""
        if isinstance(node, MappingNode):
            return int(node.value[0][0].start_mark.column)
        # A sequence with an anchor starts at that, on the line of its key.
        start = node.start_mark.index - node.start_mark.column
        dash = re.compile(r"^( *)-\s", re.MULTILINE).search(self.text, start)
        return len(dash[1]) if dash else 0


def last_child(node: CollectionNode) -> Node:
    last: Node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return last


class _Dumper(IndentedDumper):
    """Writes lists of names on one line, and no anchors."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    tuple, lambda dumper, names: dumper.represent_sequence("tag:yaml.org,2002:seq", names, True)
)


def as_block(value: object, indent: int = 0) -> str:
    lines = _dump(value, flow=False).splitlines(keepends=True)
    return "".join(" " * indent + line for line in lines)


def as_flow(value: object) -> str:
    return _dump(value, flow=True).rstrip()


def _dump(value: object, *, flow: bool) -> str:
    return yaml.dump(
        value,
        Dumper=_Dumper,
        default_flow_style=flow,
        sort_keys=False,
        allow_unicode=True,
        width=sys.maxsize,
    )
