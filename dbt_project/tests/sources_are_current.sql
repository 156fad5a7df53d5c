-- depends_on: {{ ref('reconciliation') }}
with last as (select max(day) as kpi_ends from {{ ref('calendar') }})

select
    arg_max(file, ends) || ' is stale: it stops at ' || covered_to || ', and the KPI runs to '
    || kpi_ends || '. Export it again, or set sources.end to ' || covered_to || '.'
    || if(files.kind = 'controls', '', ' If there really was no more, set `complete: true` under '
        || setting || '.')
    as message
from {{ ref('stg_coverage') }}
join {{ source('raw', 'files') }} as files using (file_id)
cross join last
cross join {{ source('raw', 'settings') }}
where kpi_ends - covered_to > max_lag_days
group by files.kind, setting, covered_to, kpi_ends

union all
select
    arg_min(file, starts) || ' starts on ' || min(starts) || ', after the KPI ends on ' || kpi_ends
    || '. Check its dates.'
from {{ ref('stg_coverage') }}
join {{ source('raw', 'files') }} as files using (file_id)
cross join last
cross join {{ source('raw', 'settings') }}
-- A channel may have been launched after the end that the user set.
where files.kind = 'controls' or "end" is null
group by source_id, kpi_ends
having min(starts) > kpi_ends
