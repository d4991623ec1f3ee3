"""The pyramid, window scores and suppression of duplicates."""
