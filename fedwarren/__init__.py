"""Exact, private binning and KNN between organisations."""
