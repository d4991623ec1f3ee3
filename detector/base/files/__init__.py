"""Files of any kind.

atomic     writing a file whole or not at all, and never over an input
documents  text, JSON, XML and YAML, and the values in them
tables     rows of values, as spreadsheets save them
folders    finding the images below a folder
"""
