"""From boxes to people: who is who from frame to frame, and what they cross and enter.

Times are in seconds and lengths in the person's own height, so that one setting serves every
frame rate and size. What a camera's history adds comes after the SVM's score, never into it.
"""
