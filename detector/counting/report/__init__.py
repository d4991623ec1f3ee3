"""The page on who came by, from `track --report` and `count --report`.

An `overview` gathers a source's `timeline`, `strips` and `pictures`, and `page` writes them out.
"""
