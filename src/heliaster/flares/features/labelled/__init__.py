"""Read labelled cases. The labels come from a flare list, from a column of the user's table, or from SWAN-SF."""
