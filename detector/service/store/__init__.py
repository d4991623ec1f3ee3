"""The SQLite `database` of a site. `store` writes it, `counts` sums it, `report` shows that."""
