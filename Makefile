PYTHON ?= python3
ENGINES ?= postgres,trino
CLOUDS ?= spark,snowflake,bigquery,redshift
SPARK_PYTHON ?= $(PYTHON)
AIRFLOW_PYTHON ?= $(PYTHON)
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n 2 --dist loadscope --no-loadscope-reorder --durations 10
RELEASE_SLICE := -m pytest -q -p no:cacheprovider integration_tests/conformance -k near_miss

export DO_NOT_TRACK := 1
export DBT_SEND_ANONYMOUS_USAGE_STATS := false

.PHONY: demo test lint format test-services test-engines test-spark-sql test-dbt-releases benchmarks test-spark test-airflow

demo: .venv/.duckdb ## Build a small project, break it, and explain the failure
	$(BIN)/dbt-rca demo
	@echo; echo "To try these commands from this clone, first run: . $(BIN)/activate"

test: .venv/.duckdb,dev ## Every test that needs no server
	$(PYTEST) -m "not services" $(ARGS)

lint: .venv/.duckdb,dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.duckdb,dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

test-services: .venv/.duckdb,dev,postgres,trino,gx,soda,browser,mcp ## Postgres, Trino and the browser
	command -v chromium >/dev/null || profiles/apt-install chromium
	profiles/with-servers $(ENGINES) $(PYTEST) -m services --engines $(ENGINES) \
		--ignore integration_tests/conformance $(ARGS)

test-engines: .venv/.duckdb,dev,postgres,spark,snowflake,bigquery,redshift ## The conformance suite
	profiles/with-servers postgres,$(CLOUDS) $(BIN)/pytest -q -m conformance --engines $(CLOUDS) $(ARGS)

test-spark-sql: .venv/.duckdb,dev,spark ## The part of it that CI runs on Spark
	profiles/with-servers spark $(BIN)/pytest -q --engines spark integration_tests/conformance/test_package.py \
		-k "duplicates or freshness or snapshot_key or auto_loader" $(ARGS)

test-dbt-releases: .venv/.duckdb,dev ## Part of it on the oldest and the newest dbt-core
	profiles/with-dbt '==1.10.*' $(RELEASE_SLICE) & oldest=$$!; \
		profiles/with-dbt '>=1.12,<2' $(RELEASE_SLICE); newest=$$?; wait $$oldest && exit $$newest

benchmarks: .venv/.duckdb,dev,postgres,trino,gx,soda,browser ## ARGS names some, such as "green checks"
	RCA_TEST_TRINO_WORKER=1 profiles/with-servers $(ENGINES) $(BIN)/python -m benchmarks $(ARGS)

test-spark: .venv/.duckdb,dev ## Real PySpark jobs. SPARK_PYTHON needs pyspark, and Java 17
	integration_tests/spark/live $(SPARK_PYTHON) $(BIN)/pytest -q integration_tests/spark $(ARGS)

test-airflow: .venv/.duckdb,dev ## A real Airflow. AIRFLOW_PYTHON needs apache-airflow
	integration_tests/airflow/live $(AIRFLOW_PYTHON) $(BIN)/pytest -q integration_tests/airflow $(ARGS)

# The name of each stamp lists the extras that it installs.
.venv/.%: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e ".[$*]"
	touch $@
