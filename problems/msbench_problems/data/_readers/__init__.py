"""One reader for each family of file formats. They load only when a file is read."""
