{{ config(materialized='view') }}
select fruit from {{ ref('totals') }} where kilos > 5
