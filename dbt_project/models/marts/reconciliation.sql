with shares as (
    select
        grain_id,
        first_day,
        sum(share) as covered,
        coalesce(sum(share) filter (is_modelled), 0) as modelled
    from {{ ref('stg_shares') }} as stg_shares
    join {{ ref('calendar') }} as calendar on calendar.day = stg_shares.period
    group by all
),

placed as (
    select
        observations.* replace (
            if(is_kept and geo not in (select geo from {{ ref('geos') }}), 'geo left out', fate)
            as fate
        ),
        date between coalesce(settings.start, date) and coalesce(settings."end", date) as is_asked,
        coalesce(covered, 0) as covered,
        coalesce(modelled, 0) as modelled
    from {{ ref('stg_observations') }} as observations
    cross join {{ source('raw', 'settings') }} as settings
    left join shares using (grain_id, first_day)
)

select
    file_id,
    kind,
    name,
    fate,
    fate in ('kept', 'made national') as is_kept,
    count(*) as "rows",
    min("row") as first_row,
    min(date) filter (is_asked) as first_date,
    max(date) filter (is_asked) as last_date,
    coalesce(sum(value), 0) as as_read,
    coalesce(sum(abs(amount)), 0) as magnitude,
    coalesce(sum(amount), 0) as converted,
    coalesce(sum(amount) filter (is_asked), 0) as loaded,
    coalesce(sum(amount * (1 - covered)) filter (is_asked), 0) as outside_dates,
    coalesce(sum(amount * covered), 0) as in_marts,
    coalesce(sum(amount * modelled), 0) as in_model
from placed
group by file_id, kind, name, fate
