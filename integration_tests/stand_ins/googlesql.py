"""Tables in memory, and GoogleSQL's own analyzer and reference engine (ZetaSQL) to query them."""

import re
from dataclasses import dataclass

import sqlglot
import wasmtime
from sqlglot import exp
from zetasql import types
from zetasql.core import ServerError, ZetaSqlLocalService, wasm_client
from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as service_pb2
from zetasql.wasi._pb2.zetasql.public import options_pb2
from zetasql.wasi._pb2.zetasql.public.type_pb2 import TypeKind

# ZetaSQL can do more than BigQuery, so only what BigQuery's reference documents is switched on.
_FEATURES = """ANALYTIC_FUNCTIONS NUMERIC_TYPE BIGNUMERIC_TYPE JSON_TYPE INTERVAL_TYPE CIVIL_TIME
    QUALIFY IS_DISTINCT ORDER_BY_IN_AGGREGATE LIMIT_IN_AGGREGATE NULLS_FIRST_LAST_IN_ORDER_BY
    NULL_HANDLING_MODIFIER_IN_AGGREGATE NULL_HANDLING_MODIFIER_IN_ANALYTIC WITH_ON_SUBQUERY
    SELECT_STAR_EXCEPT_REPLACE SAFE_FUNCTION_CALL ADDITIONAL_STRING_FUNCTIONS DECIMAL_ALIAS
    DATE_TIME_CONSTRUCTORS EXTENDED_DATE_TIME_SIGNATURES DATE_ARITHMETICS WEEK_WITH_WEEKDAY
    CONCAT_MIXED_TYPES GROUP_BY_STRUCT TYPEOF_FUNCTION ALLOW_DASHES_IN_TABLE_NAME GROUPING_SETS
    GROUPING_BUILTIN"""
_TABLE = re.compile(r"`([\w-]+)`\.`(\w+)`\.(?:`(\w+)`|(INFORMATION_SCHEMA\.TABLES))")
_CREATE = re.compile(
    r"create\s+(?:or replace\s+)?(table|view)\s+`([^`]+)`(?: clone `([^`]+)`|.*?\bas\b(.*))",
    re.I | re.S,
)
_SIZE = re.compile(r"\([\d, ]+\)")
COMMENTS = re.compile(r"^(\s*/\*.*?\*/|\s*--[^\n]*)*\s*", re.S)


class Refused(Exception):
    def __init__(self, message, status=400, reason="invalidQuery"):
        super().__init__(message)
        self.status, self.reason = status, reason


@dataclass
class Table:
    columns: list
    content: object
    view: str | None = None


def _cached_config():
    """Compiling ZetaSQL takes half a minute, once."""
    config = wasmtime.Config()
    config.cache, config.cranelift_opt_level = True, "none"
    return config


class Project:
    def __init__(self):
        wasm_client.Config = _cached_config
        self._client = ZetaSqlLocalService().wasm_client
        self.datasets, self.tables = set(), {}
        self._language = types.LanguageOptions().to_proto()
        self._language.product_mode = options_pb2.PRODUCT_EXTERNAL
        self._language.reserved_keywords.append("QUALIFY")
        for name in _FEATURES.split():
            self._language.enabled_language_features.append(getattr(options_pb2, f"FEATURE_{name}"))

    def run(self, sql):
        """Gives a query's result, and None for any other statement."""
        sql = COMMENTS.sub("", _one_name_each(sql)).strip().rstrip(";")
        words = " ".join(sql.split())
        if found := _CREATE.match(sql):
            kind, name, original, query = found.groups()
            self.tables[name] = self.query(query or f"select * from `{original}`")
            self.tables[name].view = query if kind.lower() == "view" else None
        elif found := re.match(r"drop (table|view) (if exists )?`([^`]+)`", words, re.I):
            self.tables.pop(found[3], None)
        elif found := re.match(r"create schema (if not exists )?`?([\w.`-]+?)`?$", words, re.I):
            self.datasets.add(found[2].replace("`", "").split(".")[-1])
        elif found := re.match(r"create table `([^`]+)` \((.*)\)$", words, re.I):
            self.tables[found[1]] = self.query(
                f"select * from unnest(array<struct<{_SIZE.sub('', found[2])}>>[])"
            )
        elif found := re.match(r"insert into `([^`]+)` values (.*)", sql, re.I | re.S):
            rows = f"select * from unnest(array<struct<{self._types_of(found[1])}>>[{found[2]}])"
            self._replace(found[1], f"select * from `{found[1]}` union all {rows}")
        elif found := re.match(r"insert into `([^`]+)`(.*)", sql, re.I | re.S):
            self._replace(found[1], f"select * from `{found[1]}` union all ({found[2]})")
        elif words.lower().startswith("merge"):
            self._merge(sqlglot.parse_one(sql, read="bigquery"))
        else:
            return self.query(sql)
        return None

    def query(self, sql):
        request = service_pb2.EvaluateQueryRequest(sql=_one_name_each(sql))
        request.options.language_options.CopyFrom(self._language)
        request.options.default_timezone = "UTC"
        catalog = request.simple_catalog
        catalog.name = "project"
        catalog.builtin_function_options.language_options.CopyFrom(self._language)
        for alias in ("int", "smallint", "integer", "bigint", "tinyint"):
            catalog.named_type.add(name=alias).type.type_kind = TypeKind.TYPE_INT64
        for name, table in self.read_by(sql).items():
            catalog.table.add(name=name).column.extend(table.columns)
            request.table_content[name].CopyFrom(table.content)
        try:
            answer = self._client.call_grpc_func(
                "ZetaSqlLocalService_EvaluateQuery", request, service_pb2.EvaluateQueryResponse
            )
        except ServerError as error:
            raise Refused(str(error).partition("] ")[2]) from None
        return Table(list(answer.prepared.columns), answer.content)

    def read_by(self, sql):
        names = re.findall(r"`([\w-]+\.\w+\.\w+)`", _one_name_each(sql))
        return {name: self.table(name) for name in dict.fromkeys(names)}

    def table(self, name):
        if name.split(".")[1] not in self.datasets:
            raise Refused(f"Not found: Dataset {name.rpartition('.')[0]}", 404, "notFound")
        if name.endswith(".TABLES"):
            names = [one.split(".")[2] for one in self.tables if one.startswith(name[:-6])]
            return self.query(f"select table_name from unnest(array<string>{names}) table_name")
        if name not in self.tables:
            raise Refused(f"Not found: Table {name}", 404, "notFound")
        table = self.tables[name]
        return self.query(table.view) if table.view else table

    def _types_of(self, name):
        kinds = (TypeKind.Name(column.type.type_kind) for column in self.tables[name].columns)
        return ", ".join(kind.removeprefix("TYPE_").replace("DOUBLE", "FLOAT64") for kind in kinds)

    def _replace(self, name, query):
        self.tables[name].content = self.query(query).content

    def _merge(self, merge):
        """The reference engine has no merge, so the rows that it would leave are selected."""
        target, source, on = (merge.args[k].sql("bigquery") for k in ("this", "using", "on"))
        name = ".".join(part.name for part in merge.this.parts)
        kept, added = f"select {merge.this.alias}.* from {target}", []
        for when in merge.args["whens"].expressions:
            then, condition = when.args["then"], when.args.get("condition") or exp.true()
            if isinstance(then, exp.Insert):
                values = ", ".join(one.sql("bigquery") for one in then.expression.expressions)
                added.append(
                    f"select {values} from {source} where {condition.sql('bigquery')}"
                    f" and not exists (select 1 from {target} where {on})"
                )
            elif then.name.lower() == "delete":
                kept += f" where not exists (select 1 from {source} where {on})"
            else:
                raise Refused("This stand-in merges only by deleting and inserting.")
        self._replace(name, " union all ".join([kept, *added]))


def _one_name_each(sql):
    return _TABLE.sub(lambda m: f"`{m[1]}.{m[2]}.{m[3] or 'TABLES'}`", sql)
