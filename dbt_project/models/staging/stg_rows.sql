{{ config(materialized='view') }}

select observations.*, series.* exclude (series_id), spans.first_day, spans.last_day
from {{ source('raw', 'observations') }} as observations
join {{ ref('stg_series') }} as series using (series_id)
join {{ source('raw', 'spans') }} as spans using (grain_id, date)
