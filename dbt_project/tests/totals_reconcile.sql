-- depends_on: {{ ref('reconciliation') }}
with by_file as (
    select file_id, sum(as_read) as as_read, sum(abs(as_read)) + sum(magnitude) as magnitude
    from {{ ref('reconciliation') }}
    group by all
),

expected as (
    select kind, name, sum(in_marts) as in_marts, sum(in_model) as in_model,
        sum(magnitude) as magnitude
    from {{ ref('reconciliation') }}
    where is_kept and kind != 'controls'
    group by all
),

-- What a policy put into gaps came from no file.
filled as (
    select sum(kpi) as in_marts, sum(kpi) filter (is_modelled) as in_model
    from {{ ref('stg_kpi') }} as stg_kpi
    join {{ ref('calendar') }} as calendar on calendar.day = stg_kpi.date
    where is_gap and not is_dropped
),

found as (
    select kind, name, coalesce(sum(in_marts), 0) as in_marts,
        coalesce(sum(in_model), 0) as in_model
    from (
        select 'kpi' as kind, '' as name, sum(kpi) as in_marts from {{ ref('kpi') }}
        union all by name
        select 'kpi' as kind, '' as name, sum(kpi) as in_model from {{ ref('model_kpi') }}
        union all by name
        select 'kpi' as kind, '' as name, -in_marts as in_marts, -in_model as in_model from filled
        union all by name
        select 'spend' as kind, channel as name, sum(spend) as in_marts
        from {{ ref('spend') }} group by all
        union all by name
        select 'spend' as kind, channel as name, sum(spend) as in_model
        from {{ ref('model_spend') }} group by all
        union all by name
        select 'organic' as kind, name, sum(value) as in_marts
        from {{ ref('organic') }} group by all
        union all by name
        select 'organic' as kind, name, sum(value) as in_model
        from {{ ref('model_organic') }} group by all
    )
    group by all
),

differences as (
    select file as what, total as stated, coalesce(as_read, 0) as held, magnitude
    from {{ source('raw', 'files') }}
    left join by_file using (file_id)
    union all
    select trim(kind || ' ' || name), expected.in_marts, found.in_marts, magnitude
    from expected full join found using (kind, name)
    union all
    select trim('model ' || kind || ' ' || name), expected.in_model, found.in_model, magnitude
    from expected full join found using (kind, name)
)

select
    what || ': the sources hold ' || {{ money('coalesce(stated, 0)') }} || ' but the warehouse '
    || {{ money('coalesce(held, 0)') }}
    || '. This is a fault in measurement, not in your data.' as message
from differences
where abs(coalesce(stated, 0) - coalesce(held, 0)) > 1e-9 * coalesce(magnitude, 0) + 1e-6
    -- Rows that could not be read have their own message.
    and not exists (from {{ source('raw', 'findings') }} where severity = 'fault')
