{{ config(materialized='view') }}

with needed as (
    select distinct series.foreign_currency, spans.first_day
    from (select distinct grain_id, foreign_currency from {{ ref('stg_series') }}) as series
    join {{ source('raw', 'spans') }} as spans using (grain_id)
    where foreign_currency is not null
),

quotes as (
    select upper(currency) as currency, coalesce(date, date '1900-01-01') as since, date, rate
    from {{ source('raw', 'rates') }}
),

rates as (
    select needed.*, quotes.rate
    from needed
    asof join quotes
        on quotes.currency = needed.foreign_currency and quotes.since <= needed.first_day
    where quotes.date is null or needed.first_day - quotes.date <= 366
),

rated as (
    select
        stg_rows.* replace (
            case
                when stg_overlaps.file_id is not null then 'replaced'
                when stg_rows."row" < stg_duplicates.last_row then 'replaced'
                else stg_rows.fate
            end as fate
        ),
        if(stg_rows.foreign_currency is null, 1, rates.rate) as rate,
        stg_rows.kind = 'kpi' and settings.kpi_kind = 'count' as is_count
    from {{ ref('stg_rows') }} as stg_rows
    cross join {{ source('raw', 'settings') }} as settings
    left join {{ ref('stg_duplicates') }} as stg_duplicates using (line_id, first_day)
    left join {{ ref('stg_overlaps') }} as stg_overlaps
        on stg_overlaps.cell_id = stg_rows.cell_id
        and stg_overlaps.file_id = stg_rows.file_id
        and stg_overlaps.first_day = stg_rows.first_day
    left join rates
        on rates.foreign_currency = stg_rows.foreign_currency
        and rates.first_day = stg_rows.first_day
)

select
    * replace (value_per_outcome * coalesce(rate, 1) as value_per_outcome),
    -- A missing rate fails its own test. Here it must not also look like a gap.
    value * if(is_count, 1, coalesce(rate, 1)) as amount,
    fate in ('kept', 'made national') as is_kept
from rated
