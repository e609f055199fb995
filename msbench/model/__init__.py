"""The frozen records in which all stages speak. Nothing here reads or writes a file."""
