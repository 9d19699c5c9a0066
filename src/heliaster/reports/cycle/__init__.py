"""The reports of the `cycle` commands, and the charts that they share with the outlook."""
