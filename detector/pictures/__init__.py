"""What a model learned and what it found, for the eye.

weights      the SVM's positive and negative weights
explanation  why a window fired, or why a person was missed
panels       what those figures share
overlay      boxes on a picture, which `preview` shows in a window
pages        the base of every web page, and its charts
"""
