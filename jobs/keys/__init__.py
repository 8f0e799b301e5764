"""A member's own key, and the certificates that it trusts."""
