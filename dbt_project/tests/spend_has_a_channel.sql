-- depends_on: {{ ref('reconciliation') }}
with faulty as (
    select series_id, {{ total_pattern() }} as total
    from {{ ref('stg_series') }}
    where kind = 'spend' and fate != 'excluded' and (
        name = '' or regexp_full_match(lower(campaign), total) or (
            regexp_full_match(lower(name), total)
            and (select count(distinct name) from {{ ref('stg_series') }} where kind = 'spend') > 1
        )
    )
)

select
    file || ', row ' || {{ first_few('"row"') }} || ': '
    || case
        when name = '' and campaign = '' then 'the channel is empty. Fill it in.'
        when name = '' then 'no rule gives the campaign ' || {{ quoted('campaign') }}
            || ' a channel. Add a pattern to `channels:` under ' || setting || '.'
        else {{ quoted("if(lower(name) like '%total%', name, campaign)") }}
            || ' looks like a total of other rows. Leave it out with sources.exclude_channels.'
    end as message
from {{ ref('stg_rows') }}
semi join faulty using (series_id)
join {{ source('raw', 'files') }} using (file_id)
group by file, setting, name, campaign
