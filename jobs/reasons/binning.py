"""Why a binning job fails."""
