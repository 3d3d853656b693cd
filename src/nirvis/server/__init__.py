"""A gallery over HTTP."""

from importlib.util import find_spec

from nirvis.errors import missing_extra

if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart", "prometheus_client"))):
    raise missing_extra("serve", "Serving")
