"""What members tell each other about jobs, and how it is signed, sealed and sent."""
