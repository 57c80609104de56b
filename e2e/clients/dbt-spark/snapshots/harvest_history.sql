{% snapshot harvest_history %}
{{ config(unique_key='id', strategy='timestamp', updated_at='picked', file_format='delta') }}
select * from {{ ref('harvests') }}
{% endsnapshot %}
