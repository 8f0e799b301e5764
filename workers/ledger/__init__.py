"""A party's durable record of its jobs. `store.Ledger` opens it.

Nothing is imported here, so that a config can use `allowance` without loading SQLAlchemy.
"""
