# One profile for every project under integration_tests/ and benchmarks/.
# The test fixtures set these variables; see docs/contributing.md.
rca_tests:
  target: "{{ env_var('RCA_TEST_ENGINE', 'duckdb') }}"
  outputs:
    duckdb:
      type: duckdb
      path: "{{ env_var('RCA_TEST_DUCKDB_PATH', 'warehouse.duckdb') }}"
      schema: "{{ env_var('RCA_TEST_SCHEMA', 'analytics') }}"
      threads: 2
      settings:
        TimeZone: UTC
    postgres:
      type: postgres
      host: "{{ env_var('RCA_TEST_HOST', '127.0.0.1') }}"
      port: "{{ env_var('RCA_TEST_PORT', '5432') | int }}"
      user: "{{ env_var('RCA_TEST_USER', 'postgres') }}"
      password: "{{ env_var('RCA_TEST_PASSWORD', '') }}"
      dbname: "{{ env_var('RCA_TEST_DATABASE', 'postgres') }}"
      schema: "{{ env_var('RCA_TEST_SCHEMA', 'analytics') }}"
      threads: 2
    trino:
      type: trino
      method: none
      host: "{{ env_var('RCA_TEST_HOST', '127.0.0.1') }}"
      port: "{{ env_var('RCA_TEST_PORT', '8080') | int }}"
      user: "{{ env_var('RCA_TEST_USER', 'dbt') }}"
      database: "{{ env_var('RCA_TEST_DATABASE', 'iceberg') }}"
      schema: "{{ env_var('RCA_TEST_SCHEMA', 'analytics') }}"
      timezone: UTC
      threads: 4
    spark:
      type: spark
      method: thrift
      host: "{{ env_var('RCA_TEST_HOST', '127.0.0.1') }}"
      port: "{{ env_var('RCA_TEST_PORT', '10000') | int }}"
      user: "{{ env_var('RCA_TEST_USER', 'dbt') }}"
      schema: "{{ env_var('RCA_TEST_SCHEMA', 'analytics') }}"
      poll_interval: 0
      threads: 4
    # These three reach only the stand-ins of integration_tests/stand_ins/.
    snowflake:
      type: snowflake
      account: fakesnow
      user: fake
      password: snow
      host: 127.0.0.1
      port: "{{ env_var('RCA_TEST_PORT', '0') | int }}"
      protocol: http
      insecure_mode: true
      platform_detection_timeout_seconds: 0
      database: "{{ env_var('RCA_TEST_DATABASE', 'analytics') }}"
      schema: "{{ env_var('RCA_TEST_SCHEMA', 'analytics') }}"
      threads: 1
    bigquery:
      type: bigquery
      method: oauth-secrets
      token: not-a-token
      api_endpoint: "http://127.0.0.1:{{ env_var('RCA_TEST_PORT', '0') }}"
      project: "{{ env_var('RCA_TEST_DATABASE', 'analytics') }}"
      dataset: "{{ env_var('RCA_TEST_SCHEMA', 'analytics') }}"
      job_retries: 0
      threads: 1
    redshift:
      type: redshift
      host: 127.0.0.1
      port: "{{ env_var('RCA_TEST_PORT', '0') | int }}"
      user: "{{ env_var('RCA_TEST_USER', 'postgres') }}"
      password: ""
      sslmode: disable
      dbname: "{{ env_var('RCA_TEST_DATABASE', 'postgres') }}"
      schema: "{{ env_var('RCA_TEST_SCHEMA', 'analytics') }}"
      retries: 0
      threads: 1
