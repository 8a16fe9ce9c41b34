"""On Postgres a view is bound to its table's columns, goes with the table, and has own grants."""

import hashlib

from sqlglot import exp

from dbt_rca.warehouse.engines.driver import literals
from dbt_rca.warehouse.engines.views import FilteredView, Upkeep

# All that the view was made for. It is kept as the view's comment.
_STATE = """(
    select {stamp} || md5(concat_ws(
        ' ', t.oid, t.relacl, t.relowner, t.relrowsecurity, n.nspacl,
        (select relacl from pg_catalog.pg_class where oid = to_regclass({view})),
        (select array_agg(attname order by attnum) from pg_catalog.pg_attribute
            where attrelid = t.oid and attnum > 0 and not attisdropped)
    ))
    from pg_catalog.pg_class as t join pg_catalog.pg_namespace as n on n.oid = t.relnamespace
    where t.oid = to_regclass({source})
)"""

# A view reads with its owner's rights, past the source's row policies. `security_invoker` would
# lock out the readers of every view above it, so its grants follow the source's instead.
_SHARING = """
    for grantee_name in
        select distinct case grantee when 0 then 'public' else grantee::regrole::text end
        from pg_catalog.pg_class, aclexplode(relacl)
        where oid = to_regclass({relation}) and grantee <> relowner
    loop
        execute format('revoke all on %s from %s cascade', {relation}, grantee_name);
    end loop;
    for grantee_name in
        select distinct case grantee when 0 then 'public' else grantee::regrole::text end
        from pg_catalog.pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
        where oid = to_regclass({source}) and privilege_type = 'SELECT' and not relrowsecurity
            and to_regclass({relation}) is not null and has_schema_privilege(
                case grantee when 0 then 'public' else pg_get_userbyid(grantee) end,
                relnamespace, 'usage'
            )
    loop
        execute format('grant select on %s to %s', {relation}, grantee_name);
    end loop;
"""


def upkeep_of(view: FilteredView) -> Upkeep:
    name, query = view.name.sql("postgres"), view.query.sql("postgres")
    state = _STATE.format(stamp=_text(view.stamp), view=_text(name), source=_name(view.source))
    renewal = _block(f"""
        perform pg_advisory_xact_lock(hashtext({_text(name)}));
        {_schema(view.name)}
        begin
            create or replace view {name} as {query};
        exception when invalid_table_definition then
            drop view {name} cascade;
            create view {name} as {query};
        end;
        {_sharing(view.name, view.source)}
        {_sharing(view.ledger, view.source)}
        execute format('comment on view %s is %L', {_text(name)}, {state});
    """)
    comment = f"coalesce(obj_description(to_regclass({_text(name)}), 'pg_class'), '')"
    return Upkeep(f"select 1 where {comment} <> {state}", (renewal,))


def schema_for(table: exp.Table) -> str:
    return _block(_schema(table))


def sharing(relation: exp.Table, source: exp.Expr) -> str:
    return _block(_sharing(relation, source))


def _schema(table: exp.Table) -> str:
    """Anyone may see that rows are held. Otherwise a reader would take it that none are."""
    name = table.args["db"].sql("postgres")
    return f"""
        if to_regnamespace({_text(name)}) is null then
            create schema {name};
            grant usage on schema {name} to public;
        end if;
    """


def _sharing(relation: exp.Table, source: exp.Expr) -> str:
    return _SHARING.format(relation=_name(relation), source=_name(source))


def _block(statements: str) -> str:
    """No text in it can hold its own digest, and so none can end the quotes."""
    tag = f"$rca_{hashlib.sha256(statements.encode()).hexdigest()[:16]}$"
    return f"do {tag} declare grantee_name text; begin {statements} end {tag}"


def _name(relation: exp.Expr) -> str:
    return _text(relation.sql("postgres"))


def _text(value: str) -> str:
    return literals([value], "postgres")
