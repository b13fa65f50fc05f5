"""Starting and supervising Celery workers."""
