with kpi_spans as (
    select spans.*
    from {{ source('raw', 'spans') }} as spans, {{ source('raw', 'settings') }} as settings
    where grain_id in (select grain_id from {{ ref('stg_series') }} where kind = 'kpi')
        and date between coalesce(settings.start, date) and coalesce(settings."end", date)
),

days as (
    select unnest(generate_series(min(first_day), max(last_day), interval 1 day))::date as day
    from kpi_spans
),

labelled as (
    select
        day,
        time_bucket(data_step, day, data_origin) as date,
        time_bucket(model_step, day, model_origin) as model_date,
        -- The data ends with the last period that every source covers.
        (date + data_step)::date - 1 <= coalesce(
            (select min(covered_to) from {{ ref('stg_coverage') }}), date '9999-12-31'
        ) as is_covered,
        (model_date + model_step)::date - model_date as model_days
    from days, {{ source('raw', 'settings') }}
)

select
    * exclude (model_days),
    count(*) filter (is_covered) over (partition by model_date) = model_days as is_modelled
from labelled
