{{ config(materialized='view') }}

select
    model_date as date,
    geo,
    sum(kpi.kpi) as kpi,
    coalesce(
        sum(kpi.kpi * value_per_outcome) / nullif(sum(kpi.kpi), 0), avg(value_per_outcome)
    ) as value_per_outcome
from {{ ref('kpi') }} as kpi
join {{ ref('calendar') }} as calendar on calendar.day = kpi.date
where is_modelled
group by model_date, geo
