"""Everything that adds, changes or removes the rows of a Delta table, or creates one."""
