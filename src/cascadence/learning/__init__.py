"""What predictors share: model files, running statistics, learners and metrics."""
