"""From a run's mirrors to signed Git, in a job that runs no agent."""
