{# A value, or what the user's policy puts in its gap. Nothing is guessed beyond a series' ends. #}
{% macro filled(value, policy, series) -%}
    case
        when {{ value }} is not null then {{ value }}
        when {{ policy }} = 'zero' then 0
        when {{ policy }} = 'interpolate' and date between
            min(date) filter ({{ value }} is not null) over (partition by {{ series }})
            and max(date) filter ({{ value }} is not null) over (partition by {{ series }})
            then fill({{ value }}) over (partition by {{ series }} order by date)
    end
{%- endmacro %}

{# An aggregate: a total that is known only if every row with spend states its part. #}
{% macro total_if_whole(part, spend) -%}
    if(bool_or({{ part }} is null and {{ spend }} > 0), null, sum({{ part }}))
{%- endmacro %}
