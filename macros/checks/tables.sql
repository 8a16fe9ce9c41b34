{#
  A "table" is what a check knows of one relation:

    test, now, zone   the test's name, clock and time zone
    node, from        the graph node, and what to write after `from`
    where             the conditions on its rows
    columns           every column; see columns.sql
    renames           the model's column names, in lower case, to this table's
    refs              the source_ref columns
    is_upstream       set on the second table of a comparison
#}
{% macro _tested_table(test, from, source_ref, timezone=none) %}
  {% set node = dbt_rca._tested_node() %}
  {#- With a `where`, dbt hands over a subquery in place of the relation. #}
  {% set relation = from if from is not string
    else source(node.source_name, node.name) if node.resource_type == 'source'
    else ref(node.package_name, node.name, version=node.get('version')) %}
  {% set table = {
    'test': test, 'now': dbt_rca._now(), 'zone': dbt_rca._zone(test, timezone), 'node': node,
    'from': from, 'where': [], 'columns': dbt_rca._table_columns(node, relation), 'renames': {},
  } %}
  {% do dbt_rca._prepare_session() if dbt_rca._runs_tests() %}
  {{ return(dbt_rca._with_refs(table, source_ref)) }}
{% endmacro %}


{# The second relation of a check that compares two. `source_ref` names its columns. #}
{% macro _upstream_table(tested, upstream, renames, where, source_ref) %}
  {% set node = dbt_rca._node_of(upstream) if upstream.identifier is defined else none %}
  {% if node is none %}
    {% do dbt_rca._reject(tested.test, 'upstream', ('is required' if upstream is none else "is '" ~ upstream ~ "'")
      ~ ". Write ref('model') or source('name', 'table').") %}
  {% endif %}
  {% if renames is not none and renames is not mapping %}
    {% do dbt_rca._reject(tested.test, 'upstream_columns',
      "is not a mapping. Write {name_in_the_model: name_upstream}.") %}
  {% endif %}
  {% set table = dict(tested, **{
    'node': node, 'from': upstream, 'columns': dbt_rca._table_columns(node, upstream), 'renames': {},
    'is_upstream': true,
  }) %}
  {% for name, upstream_name in (renames or {}).items() %}
    {% do table.renames.update({name | lower: dbt_rca._column(table, 'upstream_columns', upstream_name).name}) %}
  {% endfor %}
  {% set where = where or dbt_rca._shared_where(tested, table) %}
  {#- It may end in a comment. #}
  {% set filtered = dbt_rca._filtered(table, where and where ~ '\n') %}
  {{ return(dbt_rca._with_refs(filtered, source_ref)) }}
{% endmacro %}


{# The test's `where` filters both sides; else every row that it hides would look lost. #}
{% macro _shared_where(tested, upstream) %}
  {% set where = config.get('where') or '' %}
  {% set words = modules.re.findall('\\w+', where.lower().split("'")[::2] | join(' ')) %}
  {% for column in tested.columns
    if column.name | lower in words and not dbt_rca._find_column(upstream, column.name) and dbt_rca._runs_tests()
  %}
    {% do dbt_rca._reject(tested.test, 'upstream_where', "is required, since the test's `where` uses " ~ column.name
      ~ ', which ' ~ upstream.node.name ~ " lacks. Write the same filter in that table's columns.") %}
  {% endfor %}
  {{ return(where) }}
{% endmacro %}


{% macro _with_refs(table, source_ref) %}
  {% set names = dbt_rca._declared_source_ref(table.node) if source_ref is none else source_ref %}
  {% set refs = dbt_rca._columns(table, 'source_ref', names, alias='rca_ref') %}
  {{ return(dict(table, refs=refs or (dbt_rca._auto_loader_refs(table) if source_ref is none else []))) }}
{% endmacro %}


{# Spark's file readers and Auto Loader name a row's file inside a struct. #}
{% macro _auto_loader_refs(table) %}
  {% set found = dbt_rca._find_column(table, '_metadata') %}
  {{ return([{
    'name': '_metadata.file_path', 'sql': found.sql ~ '.file_path', 'type': 'string', 'kind': 'text', 'alias': 'rca_ref_1',
  }] if found and modules.re.match('struct<(.*,)?file_path:', found.type) else []) }}
{% endmacro %}


{#
  `dbt compile` and `dbt docs generate` compile tests too, often before the tables are built or
  up to date. They must not fail for that, so there a column that cannot be seen is assumed.
#}
{% macro _runs_tests() %}
  {{ return(flags.WHICH in ('build', 'test', 'retry')) }}
{% endmacro %}


{% macro _table_columns(node, relation) %}
  {% set is_ephemeral = dbt_rca._is_ephemeral(node) %}
  {% if not dbt_rca._runs_tests() and (is_ephemeral or not dbt_rca._exists(relation)) %}
    {{ return([]) }}
  {% endif %}
  {% set columns = dbt_rca._describe(dbt_rca._ephemeral_query(node) if is_ephemeral else relation) %}
  {% for column in columns %}
    {% do column.update({'sql': dbt_rca._quote(column.name), 'kind': dbt_rca._kind_of(column.type)}) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}


{#
  The table, cut down to the rows from `start` up to but not including `end`. Either may be none.
  `undated` keeps the rows without a time too.
#}
{% macro _between(table, column, start, end, undated=false) %}
  {% set conditions = [] %}
  {% for operator, moment in [('>=', start), ('<', end)] if moment %}
    {% do conditions.append(column.sql ~ ' ' ~ operator ~ ' ' ~ dbt_rca._moment(table, column, moment)) %}
  {% endfor %}
  {{ return(dbt_rca._filtered(table, conditions | join(' and ') ~ (' or ' ~ column.sql ~ ' is null' if undated else ''))) }}
{% endmacro %}


{% macro _filtered(table, condition) %}
  {{ return(dict(table, where=table.where + [condition]) if condition else table) }}
{% endmacro %}
