{{ config(materialized='table') }}
with named as (select id, name from {{ ref('customers') }})
select id, name, coalesce(spent, 0) as spent
from named left join {{ ref('spending') }} as spending on spending.customer_id = named.id
