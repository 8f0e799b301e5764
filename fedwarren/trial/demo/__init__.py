"""`fedwarren demo`: both jobs on synthetic credit data, checked against the pooled answer."""
