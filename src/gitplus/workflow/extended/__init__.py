"""Level 3: the native hierarchy, metrics, logs and Collector mode. It adds records, and replaces none of Level 2."""
