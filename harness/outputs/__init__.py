"""What is derived from records: fits, tables, plots, the report and MLflow runs."""
