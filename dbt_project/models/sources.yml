version: 2

sources:
  - name: raw
    description: The user's files and settings, with their cells typed and nothing else changed.
    tables:
      - name: settings
        description: The settings that the models apply, in one row.
      - name: findings
        description: Faults and notes from reading the files.
      - name: files
        description: Each file, sheet or table that was read, with its rows and total.
      - name: series
        description: Each distinct set of labels in a file.
      - name: observations
        description: Every KPI, spend, control and organic value, with its row in the file.
      - name: grains
        description: Which calendar each source keeps, and each channel that has a slower one.
      - name: spans
        description: The days that each date of a calendar stands for.
      - name: channel_rules
        description: Patterns that put campaigns into channels.
      - name: exclusions
        description: Patterns of geos and channels to leave out.
      - name: geo_aliases
        description: Other names for geos.
      - name: regions
        description: The region that each city rolls up to.
      - name: geos
        description: Populations.
      - name: events
        description: Logged events.
      - name: rates
        description: Exchange rates into the reporting currency.
