"""From a frame to what the core reads: columns, responses, groups and blocks, roles, folds and metrics."""
