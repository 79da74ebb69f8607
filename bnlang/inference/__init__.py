"""Questions to a network whose numbers are known: samples, posteriors and independences."""
