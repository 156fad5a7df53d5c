select distinct events.name, events.start, coalesce(events."end", events.start) as "end",
    stg_geos.geo
from {{ source('raw', 'events') }} as events
join {{ ref('stg_geos') }} as stg_geos on stg_geos.geo_key = lower(coalesce(events.geo, ''))
where status = 'national'
    or (status = 'known' and stg_geos.geo in (select geo from {{ ref('geos') }}))
