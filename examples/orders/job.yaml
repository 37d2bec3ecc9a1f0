# Loads orders that take several lines each. An order and its lines are one item: they load or fail together.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: import-orders
spec:
  steps:
    - name: prepare
      sql:
        query: |
          create table if not exists orders (id int primary key, placed date);
          create table if not exists order_lines (id int references orders, product text, quantity int, price numeric);

    - name: load
      reader:
        file:
          path: orders.txt
          group: {start: order, end: footer}
          records:
            - name: order
              match: "ORD;*"
              delimited: {names: [mark, id, placed]}
              fields: [{name: id, type: int}, {name: placed, type: date}]
            - name: lines
              match: "ITM;*"
              delimited: {names: [mark, product, quantity, price]}
              fields: [{name: product}, {name: quantity, type: int}, {name: price, type: decimal}]
            - name: footer
              match: "END;*"
              delimited: {names: [mark, total]}
              fields: [{name: total, type: decimal}]
      processors:
        - validate:
            rule: item.lines.map(line, line.quantity * line.price).sum() == item.footer[0].total
            message: the lines do not add up to the footer
      writers:
        - postgres:
            table: orders
            columns: {id: item.id, placed: item.placed}
        - forEach: item.lines
          postgres:
            table: order_lines
            columns: {id: item.id, product: each.product, quantity: each.quantity, price: each.price}
