-- depends_on: {{ ref('reconciliation') }}
with pairs as (
    select
        file_id,
        newer_file_id,
        bool_and(is_plainly_older) as is_plainly_older,
        count(distinct first_day) as dates,
        min("row") filter (abs(value - newer_value) > 1e-9 * abs(value)) as first_row,
        sum(abs(value - newer_value)) / sum(greatest(abs(value), abs(newer_value))) as change
    from {{ ref('stg_overlaps') }}
    group by all
)

select
    older.file || ', row ' || first_row || ': ' || newer.file
    || ' gives other amounts for the same '
    || 'dates' || if(is_plainly_older, ', too far apart to be a restatement',
        ', and neither is plainly the later export')
    || '. Under ' || older.setting || ' set `overlap: last_file` if the last in name order is '
    || 'right, or `overlap: sum` if they hold different accounts.' as message
from pairs
join {{ source('raw', 'files') }} as older using (file_id)
join {{ source('raw', 'files') }} as newer on newer.file_id = newer_file_id
where older.overlap = 'auto' and first_row is not null
    and (not is_plainly_older or (dates > 2 and change > 0.3))
