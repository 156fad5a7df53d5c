with globbed as (
    select file_id, overlap from {{ source('raw', 'files') }}
    where overlap != 'sum'
    qualify count(*) over (partition by source_id) > 1
),

stated as (
    select stg_rows.*, globbed.overlap
    from {{ ref('stg_rows') }} as stg_rows
    join globbed using (file_id)
    where value is not null and fate != 'excluded'
),

extents as (
    select
        file_id,
        min(first_day) as starts,
        max(last_day) as ends,
        -- Files are numbered in name order.
        row_number() over (order by if(overlap = 'auto', ends, null), file_id) as rank
    from stated
    group by file_id, overlap
),

shared as (
    select cell_id, first_day from stated group by all having min(file_id) != max(file_id)
),

cells as (
    select cell_id, first_day, file_id, min("row") as "row", sum(value) as value
    from stated
    semi join shared using (cell_id, first_day)
    group by all
)

select
    cells.*,
    first(file_id) over newest as newer_file_id,
    first(value) over newest as newer_value,
    first(ends) over newest > ends and first(starts) over newest >= starts as is_plainly_older
from cells
join extents using (file_id)
window newest as (partition by cell_id, first_day order by rank desc)
qualify file_id != newer_file_id
