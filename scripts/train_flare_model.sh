#!/bin/sh
# Make the shipped flare model from all labelled data in $HELIASTER_DATA.
set -eu
data="$HELIASTER_DATA/flares"
heliaster flares train \
  --sharp "$data/sharp/definitive_96min_2010_2019.parquet" \
  --sharp "$data/sharp/nrt_96min_2021_2026.parquet" \
  --events "$data/events/swpc_flares_2010_2024.csv" \
  --out "$(dirname "$0")/../src/heliaster/flares/shipped.model"
