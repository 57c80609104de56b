"""The libraries that an environment or `%pip` adds to a session.

    wishes ──resolving──▶ pins ──building──▶ a folder in the cache ──layers──▶ sys.path

Invariant: the kernel's own Python is never changed, and no session sees another's folders.
"""
