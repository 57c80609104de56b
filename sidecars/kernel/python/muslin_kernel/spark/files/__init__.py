"""Files that are not Delta tables: what reading and writing them have in common, and the writing."""
