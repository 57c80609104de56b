{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id', file_format='delta') }}
select id, kilos from {{ ref('harvests') }}
