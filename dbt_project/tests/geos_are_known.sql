-- depends_on: {{ ref('reconciliation') }}
with unknown as (
    select file, typed_geo as typed, {{ first_few('"row"') }} as places, sum(value) as amount,
        stg_rows.kind, file_id, bool_and(lower(typed_geo) = lower("column")) as is_header
    from {{ ref('stg_rows') }} as stg_rows
    join {{ source('raw', 'files') }} using (file_id)
    where fate = 'unknown geo'
    group by all
    union all
    select file, events.geo, {{ first_few('"row"') }}, null, 'events', null, false
    from {{ source('raw', 'events') }} as events
    join {{ ref('stg_geos') }} on geo_key = lower(events.geo)
    where status = 'unknown'
    group by all
),

shown as (from unknown order by abs(amount) desc, typed limit 200),

-- A translated name looks like none of the KPI's, but is likely one that its file never names.
unnamed as (
    select file_id, {{ first_few('geo', 10) }} as candidates
    from (select distinct file_id from shown where kind = 'spend')
    cross join {{ ref('geos') }}
    anti join {{ ref('stg_series') }} using (file_id, geo)
    group by file_id
),

suggested as (
    select
        *,
        (
            select arg_max(geo, jaro_winkler_similarity(lower(geo), lower(typed)))
            from {{ ref('geos') }}
            where jaro_winkler_similarity(lower(geo), lower(typed)) > 0.8
        ) as near
    from shown
    left join unnamed using (file_id)
)

select
    file || ', row ' || places || ': unknown geo ' || {{ quoted('typed') }}
    || if(kind = 'spend', ' with spend of ' || {{ money('amount') }}, '') || '. '
    || coalesce(
        'Did you mean ' || {{ quoted('near') }} || '? ',
        'The KPI has no such geo. ' || if(
            is_header and kind = 'spend',
            'If these columns are parts of one channel, write `channels: {NAME: "*"}` in place of '
            || '`channel`, which makes them geos. ',
            coalesce('Of its geos, this file lacks ' || candidates || '. ', '')
        )
    )
    || 'Correct it, map it in sources.geo_aliases, or set sources.unknown_geos to '
    || if(kind = 'spend', 'national or drop.', 'drop.') as message
from suggested, {{ source('raw', 'settings') }}
where kpi_is_readable
    and (unknown_geos = 'error' or (unknown_geos = 'national' and kind != 'spend'))

union all
select
    min(file) || ': ' || {{ quoted('min(geo)') }} || ' is put in both ' || min(region) || ' and '
    || max(region) || '. Keep one.'
from {{ source('raw', 'regions') }}
group by lower(geo)
having count(distinct lower(region)) > 1

union all
select
    (select min(file) from {{ source('raw', 'geos') }}) || ': no population for '
    || {{ first_few('geo', 20) }} || '. Add a row for each.'
from {{ ref('geos') }}
where population is null and geo != 'national' and exists (from {{ source('raw', 'geos') }})
having count(*) > 0
