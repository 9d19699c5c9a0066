"""The page kit that the outlook and all reports share: one theme, one table and one set of charts."""
