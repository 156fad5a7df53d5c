with stated as (
    select
        source_id,
        place,
        geo,
        first_day as date,
        min(file_id) as file_id,
        sum(amount) as kpi,
        sum(amount * value_per_outcome) / nullif(sum(amount), 0) as weighted_value,
        if(
            bool_or(value_per_outcome is null and amount != 0),
            null,
            coalesce(weighted_value, avg(value_per_outcome))
        ) as value_per_outcome
    from {{ ref('stg_observations') }}
    where kind = 'kpi' and is_kept
        and first_day in (select date from {{ ref('calendar') }} where is_covered)
    group by source_id, place, geo, first_day
),

places as (select source_id, place, geo, min(file_id) as file_id from stated group by all),

-- One of several sources answers only for its own stretch of time.
stretches as (
    select source_id, min(starts) as starts, max(ends) as ends
    from {{ ref('stg_coverage') }}
    join {{ source('raw', 'files') }} using (file_id)
    group by all
),

expected as (
    select places.*, periods.date
    from places
    join stretches using (source_id)
    join (select distinct date from {{ ref('calendar') }} where is_covered) as periods
        on periods.date between stretches.starts and stretches.ends
)

select
    expected.*,
    stated.kpi is null as is_gap,
    {{ filled('stated.kpi', 'missing_kpi', 'source_id, place') }} as kpi,
    if(
        is_gap,
        avg(stated.value_per_outcome) over (partition by source_id, place),
        stated.value_per_outcome
    ) as value_per_outcome,
    missing_kpi = 'drop_geos' and bool_or(is_gap) over (partition by expected.geo) as is_dropped
from expected
left join stated using (source_id, place, date)
cross join {{ source('raw', 'settings') }}
