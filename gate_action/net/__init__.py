"""HTTP with deadlines, size limits and retries. Only `client` and `transport` import requests."""
