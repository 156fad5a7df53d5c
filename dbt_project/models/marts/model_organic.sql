{{ config(materialized='view') }}

select model_date as date, geo, name, sum(value) as value
from {{ ref('organic') }} as organic
join {{ ref('calendar') }} as calendar on calendar.day = organic.date
where is_modelled
group by model_date, geo, name
