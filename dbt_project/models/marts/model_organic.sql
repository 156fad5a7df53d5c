{{ config(materialized='view') }}

{{ by_model_period(ref('organic'), ref('calendar'), 'sum') }}
