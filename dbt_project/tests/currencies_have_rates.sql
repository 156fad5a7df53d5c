-- depends_on: {{ ref('reconciliation') }}
with mixed as (
    select string_agg(distinct currency, ' and ' order by currency) as currencies
    from {{ ref('stg_series') }}
    where fate != 'excluded' and (select currency is null from {{ source('raw', 'settings') }})
    having count(distinct currency) > 1
)

select
    'Amounts are in ' || currencies || '. Set sources.currency to the one to report in, and give '
    || 'rates for the others in data/rates.csv.' as message
from mixed

union all
select
    file || ', row ' || {{ first_few('"row"') }} || ': no rate for ' || foreign_currency || ' on '
    || min(first_day) || ' or in the year before. Add one to data/rates.csv (date, currency, rate).'
from {{ ref('stg_observations') }}
join {{ source('raw', 'files') }} using (file_id)
where foreign_currency is not null and rate is null and is_kept and not exists (from mixed)
    and (not is_count or value_per_outcome is not null)
    and (grain_id, first_day) in (select grain_id, first_day from {{ ref('stg_shares') }})
group by file, foreign_currency
