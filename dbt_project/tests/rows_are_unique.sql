-- depends_on: {{ ref('reconciliation') }}
with examples as (
    select
        file_id,
        {{ first_few('last_row') }} as repeats,
        first(first_row order by last_row) as first_row,
        first(first_day order by last_row) as day,
        first(line_id order by last_row, line_id) as series_id
    from (select distinct on (file_id, last_row) * from {{ ref('stg_duplicates') }})
    group by file_id
)

select
    file || ', row ' || repeats || ': duplicate of row ' || first_row || ' ('
    || concat_ws(', ', day, nullif(typed_geo, ''), if(files.kind = 'spend', nullif(name, ''), null))
    || '). Remove it, or under ' || setting || ' set `duplicates: sum` to add such rows up or '
    || '`duplicates: last` to keep the last.'
    || if(typed_geo = '', ' If the rows are regions, name their column with `columns: {geo: ...}`.',
        '')
    as message
from examples
join {{ source('raw', 'files') }} as files using (file_id)
join {{ ref('stg_series') }} using (series_id)
where duplicates = 'error'
