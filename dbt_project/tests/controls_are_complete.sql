-- depends_on: {{ ref('reconciliation') }}
with files as (
    select name as control, min(file) as file
    from {{ ref('stg_series') }} as series
    join {{ source('raw', 'files') }} using (file_id)
    where series.kind = 'controls'
    group by all
)

select
    coalesce(min(file) || ': the', 'The') || ' control ' || {{ quoted('name') }}
    || ' is missing for '
    || {{ first_few("concat_ws(' ', nullif(geo, 'national'), date)", 10) }}
    || '. Add the values, or set sources.missing_controls to interpolate (between values) or zero.'
    as message
from {{ ref('controls') }}
left join files on control = name or starts_with(name, control || '=')
where value is null and not exists (from {{ source('raw', 'findings') }} where severity = 'fault')
group by name
