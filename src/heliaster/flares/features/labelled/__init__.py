"""Cases with their labels, which come from a flare list, from a column of the table, or from SWAN-SF."""
