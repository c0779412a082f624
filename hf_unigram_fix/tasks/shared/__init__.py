"""Steps of the tasks that are no task of their own. Most serve several tasks."""
