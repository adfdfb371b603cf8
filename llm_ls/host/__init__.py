"""The model's process: it fetches and loads one model, and schedules requests on it."""
