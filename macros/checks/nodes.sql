{# What the project declares about the nodes that are being read. `graph` is empty while dbt parses. #}


{% macro _parents(node) %}
  {% set parents = [] %}
  {% for id in node.get('depends_on', {}).get('nodes', []) if id in graph.nodes or id in graph.sources %}
    {% do parents.append(graph.nodes.get(id) or graph.sources[id]) %}
  {% endfor %}
  {{ return(parents) }}
{% endmacro %}


{# The node that the running test is declared on. Tests on sources have no attached_node. #}
{% macro _tested_node() %}
  {% if model.get('attached_node') %}
    {{ return(graph.nodes[model.attached_node]) }}
  {% endif %}
  {% for node in dbt_rca._parents(model) if node.resource_type == 'source' %}
    {% if "source('" ~ node.source_name ~ "', '" ~ node.name ~ "')" in model.test_metadata.kwargs.model %}
      {{ return(node) }}
    {% endif %}
  {% endfor %}
{% endmacro %}


{# The parent of the running node that a ref() or source() stands for, or none. #}
{% macro _node_of(relation) %}
  {% set namesakes = [] %}
  {% for node in dbt_rca._parents(model) %}
    {% set name = node.get('identifier') or node.alias %}
    {% if relation.identifier in (name, api.Relation.add_ephemeral_prefix(name)) %}
      {% do namesakes.append(node) %}
    {% endif %}
  {% endfor %}
  {#- Under --defer the schema is another than the node's, so it only breaks ties. #}
  {% set in_schema = namesakes | selectattr('schema', 'eq', relation.schema) | list %}
  {% set in_database = in_schema | selectattr('database', 'eq', relation.database) | list %}
  {#- A source with held rows is read through a view of its name, in a schema of its own. #}
  {% set is_held = (relation.schema or '').startswith(dbt_rca._beside_target('')) %}
  {% set held = namesakes | selectattr('resource_type', 'eq', 'source') | list if is_held else [] %}
  {{ return((in_database + in_schema + held + namesakes + [none])[0]) }}
{% endmacro %}


{% macro _declared_source_ref(node) %}
  {% for meta in ([node.config.get('meta'), node.get('meta'), node.get('source_meta')] if node else []) if meta %}
    {% if meta.get('rca') is mapping and 'source_ref' in meta.rca %}
      {{ return(dbt_rca._as_list(meta.rca.source_ref)) }}
    {% endif %}
  {% endfor %}
  {{ return([]) }}
{% endmacro %}


{% macro _declared_loaded_at(node) %}
  {{ return(node.get('loaded_at_field') or node.config.get('loaded_at_field')) }}
{% endmacro %}


{# The node's unique_key as names. Older projects write several as one text, with commas. #}
{% macro _declared_key(node) %}
  {% set key = node.config.get('unique_key') %}
  {{ return(key.split(',') if key is string else key) }}
{% endmacro %}


{# The node and all that it is built from. #}
{% macro _lineage(node) %}
  {% set nodes = [node] %}
  {% set seen = {} %}
  {% for child in nodes %}
    {% for parent in dbt_rca._parents(child) if parent.unique_id not in seen %}
      {% do seen.update({parent.unique_id: true}) %}
      {% do nodes.append(parent) %}
    {% endfor %}
  {% endfor %}
  {{ return(nodes) }}
{% endmacro %}
