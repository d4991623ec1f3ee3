"""Walking folders, reading text documents, and writing a file whole or not at all."""
