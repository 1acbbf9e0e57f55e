"""Statistics and the verdict, as pure functions of results, policy and baseline. No I/O."""
