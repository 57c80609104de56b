{{ config(materialized='view') }}
select id, customer_id, cloth, metres * price as amount, placed from {{ ref('orders') }}
