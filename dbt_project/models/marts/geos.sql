with places as (select distinct geo, place from {{ ref('stg_kpi') }} where not is_dropped),

populations as (
    select stg_geos.place, max(population) as population
    from {{ source('raw', 'geos') }} as raw_geos
    join {{ ref('stg_geos') }} as stg_geos on stg_geos.geo_key = lower(raw_geos.geo)
    group by all
)

select
    geo,
    coalesce(
        any_value(own.population),
        if(count(parts.population) = count(*), sum(parts.population), null)
    ) as population
from places
left join populations as parts using (place)
left join populations as own on own.place = lower(places.geo)
group by geo
