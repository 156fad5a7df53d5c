# One geo test or outside lift study per file. Copy this to experiments/, and fill it in.
# Files in drafts/ are not loaded. Dates are inclusive.
id: search-spring
channels: [search]
kind: go_dark            # or holdback, heavy_up
treated: [leeds, york]
start: 2025-03-03
end: 2025-03-30
cooldown_end: 2025-04-13 # keep measuring while the effect carries over

# A lift study has no `kind` or `treated`, and states its result instead:
# roas: 2.3
# roas_se: 0.3
