with local as (
    select
        geo,
        date,
        kpi,
        median(kpi) over (
            partition by geo order by date rows between 7 preceding and 7 following
        ) as usual
    from {{ ref('kpi') }}
),

scored as (
    select *, 1.4826 * median(abs(kpi - usual)) over (partition by geo) as spread from local
),

national as (select channel, date, sum(spend) as spend from {{ ref('spend') }} group by all),

ranked as (
    select *, quantile_disc(spend, 0.9) over channels as high, count(*) over channels as periods
    from national
    where spend > 0
    window channels as (partition by channel)
)

select
    'The KPI of ' || geo || ' is far from its usual level on ' || {{ first_few('date') }}
    || ', as in '
    || {{ money('arg_min(kpi, date)') }} || ' against ' || {{ money('arg_min(usual, date)') }}
    || '. Correct it, or log the cause in data/events.csv.' as message
from scored
where usual > 0 and abs(kpi - usual) > 10 * spread and (kpi > 3 * usual or kpi < usual / 3)
group by geo

union all
select
    'Spend on ' || {{ quoted('channel') }} || ' is over ten times its usual high on '
    || {{ first_few('date') }} || '. Check its unit and its decimal mark.'
from ranked
where periods >= 12 and spend > 10 * high
group by channel
