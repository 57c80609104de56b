"""The kernel under Jupyter or VS Code, which start it themselves, beside a running `muslin up`."""
