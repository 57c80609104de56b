"""The processes of a run.

    host ──handover──▶ zygote ──fork──▶ supervisor ──fork──▶ worker
    plugin ◀────────────channel────────────┘ └─────events─────┘

The zygote holds the imported libraries, so that a run after the first starts in milliseconds. It runs no user's code.
"""
