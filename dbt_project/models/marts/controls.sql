with given as (
    select period as date, geo, name, level, amount, days
    from {{ ref('stg_observations') }}
    join {{ ref('stg_shares') }} using (grain_id, first_day)
    where kind = 'controls' and is_kept
        and (geo is null or geo in (select geo from {{ ref('geos') }}))
),

-- A category becomes one series per level but the commonest. A blank is a level like any other.
levels as (
    select name, lower(level) as level_key, max(level) as label
    from given
    where level is not null
    group by name, level_key
    qualify row_number() over (partition by name order by count(*) desc, level_key) > 1
),

numbers as (
    select date, geo, name, amount, days from given where level is null
    union all
    select date, geo, name || '=' || label, (lower(level) = level_key)::double, days
    from given
    join levels using (name)
    where level is not null
),

stated as (
    select date, geo, name, weighted_avg(amount, days) as value from numbers group by all
),

series as (select name, bool_or(geo is not null) as is_regional from stated group by all),

expected as (
    select name, geo from series, {{ ref('geos') }} where is_regional
    union all
    select name, null from series where not is_regional
),

known as (
    select expected.*, periods.date, coalesce(own.value, national.value) as given_value
    from expected
    cross join (select distinct date from {{ ref('calendar') }} where is_covered) as periods
    left join stated as own
        on own.name = expected.name and own.date = periods.date and own.geo = expected.geo
    left join (from stated where geo is null) as national
        on national.name = expected.name and national.date = periods.date
)

select
    date,
    geo,
    name,
    {{ filled('given_value', 'missing_controls', 'name, geo') }} as value,
    given_value is null as is_gap
from known, {{ source('raw', 'settings') }}
