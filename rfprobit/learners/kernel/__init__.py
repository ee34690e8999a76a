"""The penalised model on a Gaussian kernel."""
