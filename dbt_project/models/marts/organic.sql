select period as date, geo, name, sum(amount * share) as value
from {{ ref('stg_observations') }}
join {{ ref('stg_shares') }} using (grain_id, first_day)
where kind = 'organic' and is_kept and (geo is null or geo in (select geo from {{ ref('geos') }}))
group by period, geo, name
