"""The worker of a Livy session. The plugin's routes put their questions to it, each on a channel of its own."""
