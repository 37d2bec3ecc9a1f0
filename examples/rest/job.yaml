# Start the API with `python3 server.py 8750`, and then `tranche run job.yaml`.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: import-orders
spec:
  parameters:
    - {name: api, value: "http://127.0.0.1:8750", identifying: false}
  steps:
    - name: prepare
      sql:
        query: create table if not exists orders (id int, amount numeric(12,2), currency text, euros numeric(12,2))
    - name: load
      chunkSize: 100
      reader:
        exec: {command: [python3, reader.py, $(params.api)], timeout: 1m}
      processors:
        - exec: {command: [python3, enrich.py]}
      writers:
        - postgres: {table: orders}
      skip: {errors: [custom.currency]}
