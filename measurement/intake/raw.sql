-- What dbt reads. Cells are typed, and nothing is yet merged, renamed or left out.
create schema raw;

create table raw.settings (
    data_step interval, data_origin date, model_step interval, model_origin date,
    model_period text, start date, "end" date, currency text, kpi_kind text, unknown_geos text,
    missing_kpi text, missing_controls text, max_lag_days int, kpi_is_readable boolean
);
create table raw.findings (severity text, message text);
create table raw.files (
    file_id int, source_id int, kind text, file text, setting text, duplicates text, overlap text,
    spread boolean, complete boolean, "rows" bigint, total double
);
create table raw.series (
    series_id int, file_id int, "column" text, geo text, name text, campaign text,
    line_item text, currency text, level text, "rows" bigint
);
create table raw.observations (
    series_id int, "row" int, date date, value double, impressions double, reach double,
    frequency double, value_per_outcome double
);
create table raw.grains (source_id int, name text, grain_id int);
create table raw.spans (grain_id int, period text, date date, first_day date, last_day date);
create table raw.channel_rules (source_id int, position int, channel text, pattern text);
create table raw.exclusions (what text, pattern text);
create table raw.geo_aliases (alias text, geo text);
create table raw.regions (file text, "row" int, geo text, region text);
create table raw.geos (file text, "row" int, geo text, population double);
create table raw.events (file text, "row" int, name text, start date, "end" date, geo text);
create table raw.rates (file text, "row" int, date date, currency text, rate double);
