"""What predictors share: model files, history, splits by time and metrics."""
