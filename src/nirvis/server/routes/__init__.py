"""The routes. Each is a thin caller of the Python API."""
