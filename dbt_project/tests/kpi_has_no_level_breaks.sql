with levels as (
    select
        geo,
        date,
        kpi - lag(kpi) over series as step,
        quantile_cont(kpi, [0.1, 0.5, 0.9]) over earlier as before,
        quantile_cont(kpi, [0.1, 0.5, 0.9]) over later as after,
        least(count(*) over earlier, count(*) over later) as periods
    from {{ ref('model_kpi') }}
    window
        series as (partition by geo order by date),
        earlier as (series rows between 13 preceding and 1 preceding),
        later as (series rows between current row and 12 following)
)

-- A break is sudden, lasts, and leaves the two levels well apart. A season builds up instead.
select
    'The KPI of ' || geo || ' steps from about ' || {{ money('arg_max(before[2], abs(step))') }}
    || ' to ' || {{ money('arg_max(after[2], abs(step))') }} || ' on ' || arg_max(date, abs(step))
    || ' and stays there. If its definition changed, restate it or set sources.start.' as message
from levels
where periods >= 8
    and greatest(before[1], after[1]) > 0
    and step / nullif(after[2] - before[2], 0) > 0.6
    and (after[1] > 1.3 * before[3] or before[1] > 1.3 * after[3])
group by geo
