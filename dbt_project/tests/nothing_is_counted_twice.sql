-- depends_on: {{ ref('reconciliation') }}
with shared_series as (
    select series_id from {{ ref('stg_series') }}
    window cell as (partition by kind, geo, name)
    qualify min(source_id) over cell != max(source_id) over cell
),

cells as (
    select kind, geo, name, first_day, source_id, min(file_id) as file_id, sum(amount) as amount
    from {{ ref('stg_observations') }}
    where is_kept and series_id in (select series_id from shared_series)
    group by all
),

twins as (
    select one.kind, one.name, one.file_id, other.file_id as other_file_id,
        min(one.first_day) as day
    from cells as one
    join cells as other
        on one.kind = other.kind and one.name = other.name and one.first_day = other.first_day
        and one.geo is not distinct from other.geo and one.source_id < other.source_id
    where one.amount != 0
    group by all
    having one.kind = 'controls' or (
        -- Two flat budgets may be equal by chance.
        count(distinct one.amount) > 2 and avg((abs(one.amount - other.amount) < 0.005)::int) > 0.5
    )
),

split as (
    select channel, date, sum(spend) filter (geo is null) as whole,
        sum(spend) filter (geo is not null) as parts
    from {{ ref('spend') }}
    where channel in (select channel from {{ ref('spend') }} where geo is null)
    group by all
    having count(geo) > 1
),

-- Places that are added up into one geo: by a roll-up, or because the KPI is national.
merged_series as (
    select series_id from {{ ref('stg_series') }}
    where kind != 'controls'
    window cell as (partition by kind, geo, name)
    qualify min(place) over cell != max(place) over cell
),

places as (
    select kind, geo, name, place, min(typed_geo) as typed, min(file_id) as file_id,
        min("row") as first_row, sum(amount) as total, approx_count_distinct(amount) as amounts
    from {{ ref('stg_observations') }}
    where is_kept and series_id in (select series_id from merged_series)
    group by all
),

subtotals as (
    select file_id, typed, first_row
    from places
    window cell as (partition by kind, geo, name)
    qualify regexp_full_match(place, {{ total_pattern() }}) or (
        amounts > 2 and abs(2 * total - sum(total) over cell) < 1e-4 * abs(total)
        -- A budget split by fixed shares may give one of a few places just half.
        and count(*) over cell > if(place in ('', 'all', 'national', lower(geo)), 2, 5)
    )
),

kpi_parts as (
    select geo, kpi, sum(kpi) over dates - kpi as others, count(*) over dates as geos
    from {{ ref('kpi') }}
    window dates as (partition by date)
)

select
    one.file || ' and ' || other.file || ' both give '
    || if(name = '', 'the KPI', {{ quoted('name') }})
    || ' from ' || day || '. Keep one, or match both with one path such as data/export_*.csv, '
    || 'so that the later replaces the earlier.' as message
from twins
join {{ source('raw', 'files') }} as one using (file_id)
join {{ source('raw', 'files') }} as other on other.file_id = other_file_id

union all
select
    'The national spend of ' || {{ quoted('channel') }} || ' equals the sum of its regions. '
    || 'Remove the rows without a geo: they are totals.'
from split
where whole != 0
group by channel
having count(distinct whole) > 2 and bool_and(abs(whole - parts) <= 1e-4 * abs(whole))

union all
select
    file || ', from row ' || min(first_row) || ': the amounts '
    || if(typed = '', 'without a geo', 'of ' || {{ quoted('typed') }})
    || ' look like totals of the places that they would be added to. Remove them.'
from subtotals
join {{ source('raw', 'files') }} using (file_id)
group by file, typed

union all

select
    'The KPI of ' || {{ quoted('geo') }} || ' equals the sum of the other geos. '
    || 'Leave it out with sources.exclude_geos.'
from kpi_parts
where kpi != 0 and (geos > 3 or regexp_matches(lower(geo), 'total|^all|^national'))
group by geo
having count(distinct kpi) > 2 and bool_and(abs(kpi - others) <= 1e-4 * abs(kpi))
