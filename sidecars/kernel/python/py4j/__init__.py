"""Only the exceptions that notebooks import in order to catch them. There is no JVM to raise them."""
