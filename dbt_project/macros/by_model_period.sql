{# A mart of (date, geo, name, value), aggregated over the model's whole periods. #}
{% macro by_model_period(mart, calendar, aggregate) -%}
    select model_date as date, geo, name, {{ aggregate }}(value) as value
    from {{ mart }} as mart
    join {{ calendar }} as calendar on calendar.day = mart.date
    where is_modelled
    group by model_date, geo, name
{%- endmacro %}
