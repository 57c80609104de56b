"""Everything that adds, changes or removes the rows of a Delta table, or creates one.

Sail's own writes depart from Delta's rules, some by losing rows, so Sail never writes to a real table. It computes the
rows, and puts them in files in the scratch folder (`staging`). Only when all are whole and have passed every check do
they go to the table, and one commit makes them count (`transaction`).

Apache Spark needs none of this. It gets each write as it was given, with the table's path for its name.
"""
