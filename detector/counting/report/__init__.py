"""The page on who came by, which `track` and `count` write."""
