with repeated as (
    select line_id, first_day
    from {{ ref('stg_rows') }}
    where fate != 'excluded' and file_id in (
        select file_id from {{ source('raw', 'files') }} where duplicates != 'sum'
    )
    group by all
    having count(*) > 1
)

select
    line_id,
    first_day,
    any_value(file_id) as file_id,
    min("row") as first_row,
    max("row") as last_row
from {{ ref('stg_rows') }}
semi join repeated using (line_id, first_day)
group by all
