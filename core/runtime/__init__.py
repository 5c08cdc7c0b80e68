"""Who owns a task, guarded calls into plugins, and the watchdog."""
