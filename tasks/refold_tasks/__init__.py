"""A study as stages of units, the store that holds them, and the Celery tasks."""
