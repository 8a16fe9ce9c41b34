"""The least project on which every command has something to do."""

from support import warm

FILES = {
    "models/orders.sql": """
        {{ config(materialized='incremental') }}
        select id, email, file_name, seq from {{ source('raw', 'orders') }}
        {% if is_incremental() %} where seq > (select max(seq) from {{ this }}) {% endif %}
    """,
    "models/schema.yml": """
        sources:
          - name: raw
            schema: "{{ target.schema }}"
            tables:
              - name: orders
                identifier: raw_orders
                config: {meta: {rca: {source_ref: file_name}}}
        models:
          - name: orders
            columns: [{name: id, data_tests: [unique]}]
    """,
}
LOAD = """
    create table {schema}.raw_orders as select * from (values
        (1, 'a@x', 'a.csv', 1), (2, 'b@x', 'a.csv', 2), (1, 'a@x', 'again.csv', 3)
    ) as t (id, email, file_name, seq)
"""
MEND = "delete from {schema}.raw_orders where file_name = 'again.csv'"

TRACE = ("trace", "orders", "--where", "id = 1")
WHY_MISSING = ("why-missing", "orders", "--from", "source:raw.orders", "--where", "id = 2")


def failed_shop(project, *args, **options):
    """Its build has failed, on a row that arrived twice."""
    project.write(FILES)
    project.db.execute(LOAD)
    warm.rca(project, "build", *args, exits=1, **options)
    return project


def order_ids(project):
    return [row["id"] for row in project.db.execute("select id from {schema}.orders order by id")]
