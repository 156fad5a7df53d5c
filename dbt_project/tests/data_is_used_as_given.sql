with files as (select file_id, file from {{ source('raw', 'files') }}),

set_aside as (
    select file_id, kind, fate, sum("rows") as "rows", min(first_row) as first_row,
        sum(converted) as amount
    from {{ ref('reconciliation') }}
    where fate != 'kept'
    group by all
),

outside as (
    select file_id, kind, sum(outside_dates) as amount
    from {{ ref('reconciliation') }}
    where is_kept and kind != 'controls'
    group by all
    having abs(amount) > 1e-9 * sum(magnitude)
),

spread as (
    select grain_id from {{ ref('stg_shares') }} group by all having min(share) < 1
)

select message from {{ source('raw', 'findings') }} where severity = 'note'

union all
select
    file || printf(': %,d values from row %d on', "rows"::bigint, first_row)
    || if(kind = 'controls', '', ', worth ' || {{ money('amount') }} || ',')
    || case fate
        when 'replaced' then ' are replaced by a later row or export.'
        when 'excluded' then ' are left out, as sources.exclude_geos or exclude_channels asks.'
        when 'made national' then ' have an unknown geo and count as national spend.'
        when 'unknown geo' then ' have an unknown geo and are left out.'
        else ' are left out with their geo, which lacks KPI.'
    end
from set_aside
join files using (file_id)

union all
select
    file || ': ' || kind || ' of ' || {{ money('amount') }}
    || ' is left out, as it lies outside the dates that all sources cover.'
from outside
join files using (file_id)

union all
select distinct file || ': each ' || period || ' is shared evenly over its days.'
from {{ ref('stg_series') }}
semi join spread using (grain_id)
join (select distinct grain_id, period from {{ source('raw', 'spans') }}) using (grain_id)
join files using (file_id)
where kind in ('spend', 'organic')

union all
select
    'The KPI is national, so the ' || count(distinct place) || ' geos of ' || file || ' are '
    || if(kind = 'controls', 'averaged.', 'added up.')
from {{ ref('stg_series') }}
join files using (file_id)
where geo = 'national' and kind != 'kpi'
group by file, kind
having count(distinct place) > 1

union all
select
    'The KPI is missing for ' || {{ first_few("geo || ' ' || date", 20) }} || '. '
    || case missing_kpi
        when 'drop_geos' then 'These geos are left out: '
        || string_agg(distinct geo, ', ' order by geo) || '. Any national spend is kept whole.'
        when 'zero' then 'It is taken as zero.'
        else 'It is interpolated.'
    end
from {{ ref('stg_kpi') }}, {{ source('raw', 'settings') }}
where is_gap and missing_kpi != 'error'
group by missing_kpi

union all
select printf('The control ''%s'' has %,d gaps filled (%s).', name, count(*), missing_controls)
from {{ ref('controls') }}, {{ source('raw', 'settings') }}
where is_gap and value is not null
group by name, missing_controls
