"""Every way of turning a case into an attempt."""
