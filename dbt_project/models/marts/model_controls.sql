{{ config(materialized='view') }}

select model_date as date, geo, name, avg(value) as value
from {{ ref('controls') }} as controls
join {{ ref('calendar') }} as calendar on calendar.day = controls.date
where is_modelled
group by model_date, geo, name
