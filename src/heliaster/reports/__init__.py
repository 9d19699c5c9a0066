"""The HTML reports that the option `--report` writes. Each report is one file that needs no network."""
