"""Rules from Snowflake's and Redshift's SQL references that their stand-ins would let pass.

Each gives the rules that a statement breaks. Only dbt-rca's statements are held to the lists of
functions, which name what was looked up in the reference, and not all that it has.
"""

from itertools import pairwise

import sqlglot
from sqlglot import TokenType, exp

_COMMON = """abs atan2 avg cast ceil chr coalesce concat cos count date_part date_trunc dateadd
    datediff dense_rank exp extract first_value floor greatest lag last_value lead least length
    listagg ln lower ltrim max md5 min mod nullif percentile_cont pi power rank regexp_replace
    replace round row_number rtrim sign sin sqrt stddev_samp substring sum to_char trim try_cast
    upper var_pop acos convert_timezone grouping sets stddev_pop"""
_SNOWFLAKE = f"""{_COMMON} array_agg array_distinct array_remove array_size array_slice array_sort
    array_to_string dayofweekiso iff split substr to_date to_json to_number to_timestamp_ntz
    to_timestamp_tz to_variant typeof generator seq8
    bitand uuid_string system$cancel_all_queries"""
_REDSHIFT = f"{_COMMON} format_type json_serialize pg_cancel_backend strtol"
_NEEDS_AN_ORDER = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Lead, exp.Lag, exp.FirstValue)
_TAKES_NO_FRAME = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Lead, exp.Lag, exp.WithinGroup)
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not, exp.Boolean)


def snowflake(sql, stored_names):
    tree = sqlglot.parse_one(sql, read="snowflake")
    yield from _shared(sql, tree, "snowflake", _SNOWFLAKE)
    for window in tree.find_all(exp.Window):
        if isinstance(window.this, _NEEDS_AN_ORDER) and not window.args.get("order"):
            yield "A ranking function needs an order."
        if window.this.find(exp.GroupConcat) and window.args.get("spec"):
            yield "LISTAGG takes no window frame."
    if any(not isinstance(f.args["offset"], exp.Literal) for f in _with_offsets(tree)):
        yield "The offset of LEAD and LAG is a constant."

    def folded(name):
        return name.name if name.quoted else name.name.upper()

    used = [part for one in tree.find_all(exp.Column, exp.Table) for part in one.parts]
    used = [part for part in used if isinstance(part, exp.Identifier)]
    places = set(map(id, used))
    known = {folded(name) for name in tree.find_all(exp.Identifier) if id(name) not in places}
    known |= stored_names
    if isinstance(tree, exp.Create | exp.Drop):
        known |= {folded(part) for part in tree.find(exp.Table).parts}
    in_any_case = {name.upper() for name in known}
    for name in {*map(folded, used)} - known:
        if name.upper() in in_any_case:
            yield f'"{name}" is known only in another case.'


def redshift(sql, boolean_names):
    tree = sqlglot.parse_one(sql, read="redshift")
    yield from _shared(sql, tree, "redshift", _REDSHIFT)
    if any(not isinstance(rows.parent, exp.Insert) for rows in tree.find_all(exp.Values)):
        yield "VALUES is only for INSERT."
    if tree.find(exp.Lateral, exp.Array):
        yield "There are no lateral joins and no arrays."
    if isinstance(tree, exp.Delete) and tree.this.alias:
        yield "DELETE takes no alias."
    for window in tree.find_all(exp.Window):
        is_framed = window.args.get("spec") or isinstance(window.this, _TAKES_NO_FRAME)
        if window.args.get("order") and not is_framed:
            yield "An aggregate window function with an order needs a frame."
    for select in tree.find_all(exp.Select):
        sorts = (o for o in select.find_all(exp.Order) if o.parent_select is select)
        sorts = [o for o in sorts if isinstance(o.parent, exp.WithinGroup | exp.GroupConcat)]
        if len({order.sql() for order in sorts}) > 1:
            yield "The sort-based aggregates of one select must share their order."
    texts = (one for one in tree.find_all(exp.Alias) if isinstance(one.this, exp.Cast))
    boolean_names = boolean_names - {one.alias for one in texts if one.this.to.is_type("varchar")}
    for cast in tree.find_all(exp.Cast) if _is_ours(sql) else ():
        value = cast.this.unnest()
        if cast.to.is_type("text", "varchar"):
            if isinstance(value, _CONDITIONS) or (
                isinstance(value, exp.Column) and value.name in boolean_names
            ):
                yield "A boolean cannot be cast to text."
            if not cast.to.expressions:
                yield "Text without a length is cut at 256 bytes."
        elif cast.to.is_type("timestamp", "timestamptz") and cast.to.expressions:
            yield "A timestamp takes no precision."


def _shared(sql, tree, dialect, functions):
    tokens = sqlglot.tokenize(sql, read=dialect)
    words = [token.text.lower() for token in tokens if token.token_type is not TokenType.STRING]
    for pair in {("filter", "("), ("with", "ties"), ("distinct", "on"), ("as", "materialized")}:
        if pair in pairwise(words):
            yield f"There is no {' '.join(pair).upper()}."
    aliases = {alias.name.lower() for alias in tree.find_all(exp.TableAlias)}
    for before, (name, following) in zip(tokens, pairwise(tokens[1:]), strict=False):
        is_a_call = name.token_type is TokenType.VAR and following.token_type is TokenType.L_PAREN
        word = name.text.lower()
        is_listed = word in {*functions.split(), *aliases, "cast", "group", "values"}
        if is_a_call and not is_listed and before.token_type is not TokenType.DOT and _is_ours(sql):
            yield f"{word} is not among the functions that were looked up."


def _with_offsets(tree):
    return [call for call in tree.find_all(exp.Lead, exp.Lag) if call.args.get("offset")]


def _is_ours(sql):
    return "rca_reason" in sql or "rca_ref" in sql or "/* dbt-rca */" in sql
