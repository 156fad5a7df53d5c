with cells as (
    select file_id, cell_id, min(first_day) as starts, max(last_day) as ends
    from {{ ref('stg_rows') }}
    where fate != 'excluded' and (value is not null or kind = 'kpi')
    group by all
),

files as (select file_id, min(starts) as starts, max(ends) as ends from cells group by all),

-- A file is carried on by any later export of its source that shares a geo and channel with it.
carried_on as (
    select file_id, max(files.ends) over (partition by cell_id) as covered_to
    from cells
    join files using (file_id)
),

covered as (select file_id, max(covered_to) as covered_to from carried_on group by all)

select
    file_id,
    raw_files.kind,
    files.starts,
    files.ends,
    if(
        raw_files.complete or (raw_files.kind = 'controls' and missing_controls = 'zero'),
        null,
        covered_to
    ) as covered_to
from files
join covered using (file_id)
join {{ source('raw', 'files') }} as raw_files using (file_id)
cross join {{ source('raw', 'settings') }}
