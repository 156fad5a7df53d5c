-- depends_on: {{ ref('reconciliation') }}
with gaps as (
    select file, place, {{ first_few('date') }} as dates, count(*) as missing
    from {{ ref('stg_kpi') }}
    join {{ source('raw', 'files') }} using (file_id)
    where kpi is null and not is_dropped
    group by all
),

spellings as (
    select place, min(typed) as typed from {{ ref('stg_geos') }} where in_kpi group by all
),

listed as (
    select
        file || ': the KPI is missing' || if(typed = '', '', ' for ' || typed) || ' on '
        || dates as gap,
        file,
        missing
    from gaps
    join spellings using (place)
)

select
    array_to_string(min(gap, 40), '.' || chr(10)) || '.' || chr(10)
    || printf('Missing values in all: %,d. ', sum(missing)::bigint)
    || 'Add them, narrow sources.start and sources.end, or set sources.missing_kpi to zero'
    || if(missing_kpi = 'interpolate',
        ' or drop_geos: nothing is interpolated past a geo''s first or last value.',
        ', interpolate or drop_geos.')
    as message
from listed, {{ source('raw', 'settings') }}
where kpi_is_readable
group by missing_kpi

union all
select
    'Fewer than two dates of KPI are left. Check the dates, and the '
    || 'settings start, end, exclude_geos and missing_kpi under sources.'
from {{ source('raw', 'settings') }}
where kpi_is_readable and (select count(distinct date) from {{ ref('kpi') }}) < 2
    and not exists (
        from {{ ref('stg_coverage') }}
        where (select max(day) from {{ ref('calendar') }}) - covered_to > max_lag_days
    )

union all
select
    min(file) || ': the value per outcome is missing for ' || {{ first_few("geo || ' ' || date") }}
    || '. Fill it in.'
from {{ ref('stg_kpi') }}
join {{ source('raw', 'files') }} using (file_id)
where value_per_outcome is null and not is_gap and not is_dropped
    and exists (from {{ ref('stg_kpi') }} where value_per_outcome is not null)
having count(*) > 0
