# Every hour: copies the orders that have changed from the shop's database to the warehouse. In the shop it needs only
# the right to select from `orders`, and a standby will do. Without a cluster:
#   tranche run job.yaml -p hour=2027-01-01T10:00Z --connection shop=URL --connection warehouse=URL
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: hourly-copy
spec:
  parameters:
    - {name: hour, type: timestamp}
    # A row is stamped before it is committed. This must be longer than any transaction that writes to `orders`, plus
    # the lag of a standby.
    - {name: margin, value: 5 minutes, identifying: false}
  schedule: {cron: "0 * * * *", parameter: hour}
  connections:
    - {name: shop, secretKeyRef: {name: shop-reader, key: uri}}
    - {name: warehouse, secretKeyRef: {name: warehouse-app, key: uri}}
  steps:
    - name: prepare
      sql:
        connection: warehouse
        query: |
          create table if not exists orders (
            id bigint primary key, amount numeric(12, 2), updated_at timestamptz, load_id uuid
          )

    # The end of the window is fixed once. Without it, a restart could see a late change to one row, and move the
    # watermark past an earlier change to a row that it had copied already.
    - name: window
      sql:
        connection: shop
        readOnly: true
        query: select now() - $1::interval as until
        args: [params.margin]

    - name: copy
      reader:
        postgres:
          connection: shop
          query: |
            select id, amount, updated_at from orders
            where updated_at > coalesce($1::timestamptz, '-infinity') and updated_at <= $2
          args: [previous.steps.copy.outputs.newest, steps.window.outputs.until]
          key: [id]
      processors:
        - set: {load_id: instance.id}
      writers:
        - postgres: {connection: warehouse, table: orders, onConflict: {key: [id], action: Update}}
      totals: {newest: max(item.updated_at)}
