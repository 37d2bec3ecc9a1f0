# Loads trades.csv into a table and sums it up by day. It runs as it is with `tranche run`, and
# with `kubectl apply` where a claim named inbox holds the file.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: import-trades
spec:
  steps:
    - name: prepare
      sql:
        query: |
          create table if not exists trades (
            id bigint primary key,
            isin varchar(12) not null,
            quantity int not null check (quantity > 0),
            price numeric(12, 4) not null,
            trade_date date not null,
            customer text
          );
          create table if not exists daily_totals (
            trade_date date primary key,
            trades bigint not null,
            notional numeric not null
          );

    - name: load
      reader:
        file:
          # Relative to this file with `tranche run`, and to the first volume mount in a pod.
          path: trades.csv
          delimited: {}
          fields:
            - {name: id, type: int}
            - {name: isin}
            - {name: quantity, type: int}
            - {name: price, type: decimal}
            - {name: trade_date, column: Trade Date, type: date, format: "%d/%m/%Y"}
            - {name: customer}
      writers:
        - postgres: {table: trades}
      # A few trades that the table refuses are set aside. A line that cannot be read fails the job.
      skip: {errors: [constraint], limit: 10}

    - name: summarize
      sql:
        query: |
          insert into daily_totals
          select trade_date, count(*), sum(quantity * price) from trades group by trade_date
          on conflict (trade_date) do update set trades = excluded.trades, notional = excluded.notional

  pod:
    volumes: [{name: data, persistentVolumeClaim: {claimName: inbox}}]
    volumeMounts: [{name: data, mountPath: /data}]
