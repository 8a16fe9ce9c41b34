seeds: [{name: raw_orders, config: {meta: {rca: {source_ref: file_name}}}}]
models: [{name: orders, columns: [{name: id, data_tests: [unique]}]}]
