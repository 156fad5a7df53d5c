with shared_out as (
    select
        period as date,
        geo,
        name as channel,
        amount * share as spend,
        impressions * share as impressions,
        reach * share as reach,
        coalesce(reach * frequency, if(reach is null, null, impressions)) * share as views
    from {{ ref('stg_observations') }}
    join {{ ref('stg_shares') }} using (grain_id, first_day)
    where kind = 'spend' and is_kept and (geo is null or geo in (select geo from {{ ref('geos') }}))
),

totals as (
    select
        date,
        geo,
        channel,
        sum(spend) as spend,
        {{ total_if_whole('impressions', 'spend') }} as impressions,
        {{ total_if_whole('reach', 'spend') }} as reach,
        sum(views) as views
    from shared_out
    group by date, geo, channel
)

select * exclude (views), if(reach = 0, 0, views / reach) as frequency from totals
