-- depends_on: {{ ref('reconciliation') }}
with weekly as (
    select grain_id, min(first_day) as first_day from {{ source('raw', 'spans') }}
    where period = 'week'
    group by all
)

select
    min(file) || ': its weeks'
    || if(count(distinct name) = 1 and min(name) != '', ' for ' || {{ quoted('min(name)') }}, '')
    || ' start on ' || dayname(first_day) || ', but the model''s on ' || dayname(model_origin)
    || '. Under ' || setting || ' set `date_label: end` if its dates end their weeks, '
    || '`period: day` if they are single days, or `spread: true` to share each week over its days.'
    as message
from weekly
join {{ ref('stg_series') }} as series using (grain_id)
join {{ source('raw', 'files') }} using (file_id)
cross join {{ source('raw', 'settings') }}
where model_period = 'week' and fate != 'excluded' and dayname(first_day) != dayname(model_origin)
    and if(series.kind = 'kpi', data_step = model_step, not spread)
group by setting, first_day, model_origin

union all
select
    min(file) || ' runs from six days before the KPI''s first date to its last date, so the KPI''s '
    || 'dates seem to end their weeks. Set `date_label: end` under sources.kpi or, if they '
    || 'do start them, `spread: true` under ' || setting || '.'
from {{ ref('stg_coverage') }}
join {{ source('raw', 'files') }} using (file_id)
cross join {{ source('raw', 'settings') }}
where data_step = interval 7 days and not spread and file_id in (
    select file_id from {{ ref('stg_series') }}
    where grain_id in (select grain_id from {{ source('raw', 'spans') }} where period = 'day')
)
group by setting
having (min(starts) + 6, max(ends)) = (select (min(date), max(date)) from {{ ref('calendar') }})
