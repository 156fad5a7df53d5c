with days as (
    select
        grain_id,
        first_day,
        last_day,
        unnest(generate_series(first_day, last_day, interval 1 day))::date as day
    from (select distinct grain_id, first_day, last_day from {{ source('raw', 'spans') }})
)

select
    grain_id,
    first_day,
    calendar.date as period,
    count(*) as days,
    count(*) / (last_day - first_day + 1) as share
from days
join {{ ref('calendar') }} as calendar using (day)
where calendar.is_covered
group by grain_id, first_day, last_day, calendar.date
