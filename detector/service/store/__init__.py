"""The SQLite `database` of a site. `store` writes it, `counts` sums it, and `report` shows that.

Beside the counts, it holds the `checks` of lines, and tells of `outages` and each `occupancy`.
"""
