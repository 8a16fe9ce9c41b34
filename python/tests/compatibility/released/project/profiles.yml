rca_tests:
  target: dev
  outputs:
    prod: {type: duckdb, path: prod.duckdb}
    dev: {type: duckdb, path: dev.duckdb}
