{{ config(materialized='incremental', unique_key='id', incremental_strategy='merge', on_schema_change='append_new_columns') }}
select id, amount, placed {% if is_incremental() %}, cloth {% endif %} from {{ ref('order_values') }}
{% if is_incremental() %} where placed > (select max(placed) from {{ this }}) {% endif %}
