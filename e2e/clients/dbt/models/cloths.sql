{{ config(materialized='table') }}
select distinct cast(cloth as varchar(20)) as cloth from {{ ref('orders') }}
