{{ config(materialized='view') }}

{{ by_model_period(ref('controls'), ref('calendar'), 'avg') }}
