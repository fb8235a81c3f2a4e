"""Pictures of hierarchies. Only these modules load matplotlib."""
