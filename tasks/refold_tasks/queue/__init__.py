"""Celery on Redis. Redis holds ids only, and all of it can be rebuilt from the store."""
