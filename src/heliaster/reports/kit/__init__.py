"""The building blocks that the outlook and all reports share: the theme, the HTML frame, tables and charts."""
