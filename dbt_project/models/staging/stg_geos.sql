with spellings as (
    select geo, kind = 'kpi' as in_kpi, sum(series."rows") as uses
    from {{ source('raw', 'series') }} as series
    join {{ source('raw', 'files') }} using (file_id)
    group by all
    union all
    select geo, false, null from {{ source('raw', 'geos') }}
    union all
    select coalesce(geo, ''), false, null from {{ source('raw', 'events') }}
),

typed as (
    select
        lower(geo) as geo_key,
        first(geo order by not in_kpi, uses desc, geo desc) as typed,
        bool_or(in_kpi) as in_kpi
    from spellings
    group by all
),

aliases as (
    select lower(alias) as geo_key, min(geo) as geo from {{ source('raw', 'geo_aliases') }}
    group by all
),

regions as (
    select lower(geo) as place, min(region) as region from {{ source('raw', 'regions') }}
    group by all
),

renamed as (
    select
        typed.*,
        lower(coalesce(aliases.geo, typed)) as place,
        coalesce(regions.region, aliases.geo, nullif(typed, ''), 'national') as target,
        exists (
            from {{ source('raw', 'exclusions') }}
            where what = 'geo' and typed != '' and (
                regexp_full_match(typed.geo_key, pattern)
                or regexp_full_match(lower(aliases.geo), pattern)
                or regexp_full_match(lower(regions.region), pattern)
            )
        ) as is_excluded
    from typed
    left join aliases using (geo_key)
    left join regions on regions.place = lower(coalesce(aliases.geo, typed))
),

known as (
    select lower(target) as target_key, first(target order by target = typed, target) as geo
    from renamed
    where in_kpi and not is_excluded
    group by all
),

country as (select coalesce(bool_and(target_key = 'national'), false) as is_national from known)

select
    geo_key,
    typed,
    place,
    in_kpi,
    if(is_national, 'national', known.geo) as geo,
    case
        when is_excluded then 'excluded'
        when known.geo is not null or is_national then 'known'
        when lower(target) = 'national' then 'national'
        else 'unknown'
    end as status
from renamed
cross join country
left join known on known.target_key = lower(renamed.target)
