select
    date,
    geo,
    sum(kpi) as kpi,
    coalesce(
        sum(kpi * value_per_outcome) / nullif(sum(kpi), 0), avg(value_per_outcome)
    ) as value_per_outcome
from {{ ref('stg_kpi') }}
where not is_dropped
group by date, geo
