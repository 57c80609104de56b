"""The notebook kernel: runs notebooks, Spark jobs and Livy sessions against a Muslin host."""
