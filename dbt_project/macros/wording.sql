{# Words that tests look for, and pieces of the messages that they select. #}

{% macro money(amount) -%}
    printf('%,.2f', ({{ amount }})::double)
{%- endmacro %}

{% macro quoted(name) -%}
    '''' || {{ name }} || ''''
{%- endmacro %}

{# An aggregate: the first few values in order, and how many more there are. #}
{% macro first_few(value, shown=5) -%}
    array_to_string(min({{ value }}, {{ shown }}), ', ')
    || if(count(*) > {{ shown }}, printf(' and %,d more', count(*) - {{ shown }}), '')
{%- endmacro %}

{# The lower-case names by which a total poses as a channel, a campaign or a place. #}
{% macro total_pattern() -%}
    '(grand |sub-? ?)?totals?(:.*)?'
{%- endmacro %}
