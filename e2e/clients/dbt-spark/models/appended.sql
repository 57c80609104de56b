{{ config(materialized='incremental', incremental_strategy='append', file_format='delta') }}
select id from {{ ref('harvests') }}
