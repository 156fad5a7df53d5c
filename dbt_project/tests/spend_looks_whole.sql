with periods as (
    select date, row_number() over (order by date) as number, count(*) over () as periods
    from (select distinct date from {{ ref('calendar') }} where is_covered)
),

totals as (
    select
        channel,
        date,
        sum(spend) as spend,
        count(*) filter (spend < 0) as refunds,
        count(impressions) as with_impressions,
        count(*) filter (spend > 0 and impressions is null) as without_impressions
    from {{ ref('spend') }}
    group by all
),

channels as (
    select
        channel,
        any_value(periods) as periods,
        count(*) filter (spend != 0) as active,
        min(number) filter (spend != 0) as first_number,
        max(number) filter (spend != 0) as last_number,
        min(date) filter (spend != 0) as first_date,
        max(date) filter (spend != 0) as last_date,
        sum(refunds) as refunds,
        sum(with_impressions) > 0 and sum(without_impressions) > 0 as has_some_impressions
    from totals
    join periods using (date)
    group by all
)

select
    {{ quoted('channel') }} || ' ran without a break until ' || last_date
    || ' and has no spend since. That counts as zero: check that its export is not stale.'
    as message
from channels
where active >= 8 and active = last_number - first_number + 1 and last_number < periods

union all
select
    'No channel has spend before ' || min(first_date) || '. That counts as zero: if the exports '
    || 'only start then, set sources.start.'
from channels
having min(first_number) > 1

union all
select {{ quoted('channel') }} || ' has refunds: its spend is negative in ' || refunds
    || ' geo-periods.'
from channels
where refunds > 0

union all
select {{ quoted('channel') }} || ' lacks impressions on some rows with spend, so none are used.'
from channels
where has_some_impressions
