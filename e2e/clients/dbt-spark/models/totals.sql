{{ config(materialized='table') }}
select fruit, sum(kilos) as kilos from {{ ref('harvests') }} group by fruit
