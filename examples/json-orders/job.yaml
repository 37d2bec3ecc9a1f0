# Loads the orders of an API's answer, and the lines inside each order.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: import-orders
spec:
  steps:
    - name: prepare
      sql:
        query: |
          create table if not exists orders (id bigint primary key, placed date not null, city text);
          create table if not exists order_lines (
            order_id bigint references orders, sku text, quantity int, price numeric(10, 2)
          );

    - name: load
      reader:
        file:
          path: orders.json
          json: {pointer: /data/orders}
          fields:
            - {name: id, type: int}
            - {name: placed, type: date}
            - {name: city, column: /shipTo/city}
            - {name: lines, type: json}
      writers:
        - postgres:
            table: orders
            columns: {id: item.id, placed: item.placed, city: item.city}
        - forEach: item.lines
          postgres:
            table: order_lines
            columns: {order_id: item.id, sku: each.sku, quantity: each.quantity, price: each.price}
