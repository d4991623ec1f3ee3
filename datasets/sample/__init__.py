"""The demo's sample. This file lets an editable install find it as `detector._sample`."""
