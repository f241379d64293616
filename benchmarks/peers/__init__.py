"""Plain versions of the same jobs, to be timed beside ours."""
