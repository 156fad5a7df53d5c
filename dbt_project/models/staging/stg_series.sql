with series as (
    select series.*, files.source_id, files.kind,
        coalesce(own.grain_id, shared.grain_id) as grain_id
    from {{ source('raw', 'series') }} as series
    join {{ source('raw', 'files') }} as files using (file_id)
    left join {{ source('raw', 'grains') }} as own
        on own.source_id = files.source_id and own.name = lower(series.name)
    left join {{ source('raw', 'grains') }} as shared
        on shared.source_id = files.source_id and shared.name = ''
),

labels as (
    select source_id, kind, name, coalesce(campaign, '') as campaign, sum("rows") as uses
    from series
    group by all
),

ruled as (
    select
        labels.*,
        coalesce(arg_min(rules.channel, rules.position), labels.name) as ruled_name
    from labels
    left join {{ source('raw', 'channel_rules') }} as rules
        on rules.source_id = labels.source_id and (
            regexp_full_match(lower(labels.name), rules.pattern)
            or (labels.campaign != '' and regexp_full_match(lower(labels.campaign), rules.pattern))
        )
    group by labels.source_id, labels.kind, labels.name, labels.campaign, labels.uses
),

spelt as (select *, sum(uses) over (partition by kind, ruled_name) as spelling_uses from ruled),

named as (
    select
        *,
        first(ruled_name) over (
            partition by kind, lower(ruled_name)
            order by spelling_uses desc, ruled_name desc
        ) as chosen_name,
        kind = 'spend' and exists (
            from {{ source('raw', 'exclusions') }}
            where what = 'channel' and (
                regexp_full_match(lower(ruled_name), pattern)
                or regexp_full_match(lower(name), pattern)
                or (campaign != '' and regexp_full_match(lower(campaign), pattern))
            )
        ) as is_excluded
    from spelt
),

currencies as (
    select
        series.series_id,
        upper(series.currency) as currency,
        coalesce(upper(settings.currency), min(upper(series.currency)) over ()) as report_currency
    from series, {{ source('raw', 'settings') }} as settings
    where series.currency != '' and series.kind in ('kpi', 'spend')
)

select
    series.series_id,
    series.file_id,
    series.source_id,
    series.grain_id,
    series.kind,
    series."column",
    series.geo as typed_geo,
    geos.place,
    geos.geo,
    named.chosen_name as name,
    named.campaign,
    series.level,
    currencies.currency,
    nullif(currencies.currency, currencies.report_currency) as foreign_currency,
    case
        when geos.status = 'excluded' or named.is_excluded then 'excluded'
        when geos.status != 'unknown' then 'kept'
        when series.kind = 'spend' and settings.unknown_geos = 'national' then 'made national'
        else 'unknown geo'
    end as fate,
    -- Within a file, a line has one row a date.
    min(series.series_id) over (
        partition by
            series.file_id, geos.place, lower(series.name), lower(series.campaign),
            series.line_item, currencies.currency, series."column"
    ) as line_id,
    -- Within a source, one file speaks for a cell on a date.
    min(series.series_id) over (
        partition by series.source_id, geos.place, lower(named.chosen_name)
    ) as cell_id
from series
cross join {{ source('raw', 'settings') }} as settings
join {{ ref('stg_geos') }} as geos on geos.geo_key = lower(series.geo)
join named
    on named.source_id = series.source_id
    and named.name = series.name
    and named.campaign = coalesce(series.campaign, '')
left join currencies using (series_id)
