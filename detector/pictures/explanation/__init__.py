"""Why a window scored as it did, and why an object was missed."""
