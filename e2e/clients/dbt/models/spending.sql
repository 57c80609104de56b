{{ config(materialized='ephemeral') }}
select customer_id, sum(amount) as spent from {{ ref('order_values') }} group by customer_id
