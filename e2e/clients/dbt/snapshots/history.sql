{% snapshot customer_history %}
{{ config(unique_key='id', strategy='check', check_cols=['city'], hard_deletes='invalidate') }}
select id, city from {{ ref('customers') }}
{% endsnapshot %}

{% snapshot order_history %}
{{ config(unique_key='id', strategy='timestamp', updated_at='placed') }}
select id, metres, placed from {{ ref('orders') }}
{% endsnapshot %}
