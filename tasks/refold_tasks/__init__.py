"""A study as stages of units: the store, the plan, the reducers, the report and the Celery app."""
