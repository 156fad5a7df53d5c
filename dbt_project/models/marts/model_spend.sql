{{ config(materialized='view') }}

select
    model_date as date,
    geo,
    channel,
    sum(spend.spend) as spend,
    {{ total_if_whole('impressions', 'spend.spend') }} as impressions,
    {{ total_if_whole('reach', 'spend.spend') }} as reach,
    if(sum(reach) = 0, 0, sum(reach * frequency) / sum(reach)) as frequency
from {{ ref('spend') }} as spend
join {{ ref('calendar') }} as calendar on calendar.day = spend.date
where is_modelled
group by model_date, geo, channel
