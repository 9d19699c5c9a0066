"""Self-contained HTML pages, built from each subject's own plots."""
