"""Why a worker refuses or abandons a job."""
