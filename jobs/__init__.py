"""What a job is and how it travels. Nothing here sees a party's data."""
