#!/bin/sh
# Make the shipped flare model from all labelled data in $HELIASTER_DATA.
# The model serves for years, so its thresholds for `--alert-at tss` come from the last four years, not the usual one.
set -eu
data="$HELIASTER_DATA/flares"
heliaster flares train \
  --sharp "$data/sharp/definitive_96min_2010_2019.parquet" \
  --sharp "$data/sharp/nrt_96min_2021_2026.parquet" \
  --summaries "$data/regions/srs_regions_1996_2026.csv" \
  --events "$data/events/swpc_flares_2010_2024.csv" \
  --events "$data/events/swpc_flares_1996_2009.csv" \
  --set threshold_days=1460 \
  --out "$(dirname "$0")/../src/heliaster/flares/forecasting/shipped.model"
