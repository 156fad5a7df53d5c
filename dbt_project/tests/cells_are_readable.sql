-- depends_on: {{ ref('reconciliation') }}
select message from {{ source('raw', 'findings') }} where severity = 'fault'
