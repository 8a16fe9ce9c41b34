name: dbt_rca
version: "0.2.0"
config-version: 2
require-dbt-version: [">=1.10.0", "<3.0.0"]

macro-paths: [macros]
model-paths: [models]
test-paths: [tests]
seed-paths: []
