select
    'The ' || model_period || ' of ' || model_date || ' has only ' || count(*)
    || ' days of data, and is left out of the model.' as message
from {{ ref('calendar') }}, {{ source('raw', 'settings') }}
where is_covered and not is_modelled
group by model_period, model_date

union all
select
    (select arg_min(file, covered_to)
        from {{ ref('stg_coverage') }} join {{ source('raw', 'files') }} using (file_id))
    || ' is stale, so ' || min(day) || ' to ' || max(day) || ' is left out until it catches up.'
from {{ ref('calendar') }}
where not is_covered
having count(*) > 0
