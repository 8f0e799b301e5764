"""Why a KNN job fails."""
