"""The SQLite store of crossings and visits, and the reports that are read from it."""
