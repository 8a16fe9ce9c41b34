select id, file_name from {{ ref('raw_orders') }}
