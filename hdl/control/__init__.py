"""The registers, and the sequencers that run a chain of jobs and a job's items."""
