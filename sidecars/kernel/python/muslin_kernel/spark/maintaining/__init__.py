"""What is done to a Delta table as a whole: its history, its properties, its columns and its files."""
