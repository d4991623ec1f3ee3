"""Files of any kind.

atomic     writing a file whole or not at all, and never over an input
documents  text, JSON, XML, YAML and tables as spreadsheets save them, and the values in them
folders    finding the images below a folder
"""
