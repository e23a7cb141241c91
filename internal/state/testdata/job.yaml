# Every key of a table and of a document, and the minimal form of each.
name: erp
databases:
  erp: postgres://erp.example/erp
  mdm: mysql://mdm.example/mdm
  search: https://search.example
tables:
  - {db: erp, table: line, masters: [{table: product, match: {product_id: id}, set: {name: name}}]}
  - db: erp
    table: sales.订单
    new_table: orders_next
    cutover: REDIRECT
    where: status <> 'billed' AND flags & 1 = 0
    staging: {db: mdm, table: orders_c, rename: {note: remark}}
    masters:
      - db: mdm
        table: customer
        match: {tenant: tenant, customer_id: id}
        set: {tax_no: upper("Tax"), customer_name: name}
        where: active
        on_null: clear
        masters:
          - {table: region, match: {region_id: id}, set: {region_name: name}}
documents:
  - {db: erp, table: line, index: {db: search, name: lines}}
  - db: erp
    table: orders
    where: amount > 0
    id: "order-{id}"
    fields: {total: amount, note: note}
    processor: [python3, enrich.py]
    index:
      db: search
      name: orders
      settings: {refresh_interval: 5s, number_of_shards: 2}
      mappings: {properties: {note: {type: text}}}
    lookups:
      - {db: mdm, table: customer, field: customer, match: {customer_id: id}, fields: all}
    nested:
      - table: line
        field: products
        match: {id: order_id}
        order_by: position DESC
        value: name
        lookups: [{table: product, match: {product_id: id}, fields: {name: name}}]
