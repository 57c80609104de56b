version: 2
models:
  - name: customer_totals
    columns:
      - name: id
        data_tests: [unique, not_null]
  - name: order_values
    columns:
      - name: customer_id
        data_tests:
          - relationships:
              arguments: { to: "ref('customers')", field: id }
      - name: cloth
        data_tests:
          - accepted_values:
              arguments: { values: [linen, wool, silk] }
              config: { store_failures: true }
  - name: cloths
    config:
      contract: { enforced: true }
    constraints:
      - { type: primary_key, name: cloths_key, columns: [cloth] }
    columns:
      - name: cloth
        data_type: varchar(20)
        constraints: [{ type: not_null }]
unit_tests:
  - name: an_amount_is_metres_times_price
    model: order_values
    given:
      - input: ref('orders')
        rows: [{ id: 1, metres: 3, price: 2.5 }]
    expect:
      rows: [{ id: 1, amount: 7.5 }]
