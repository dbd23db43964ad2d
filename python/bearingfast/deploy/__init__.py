"""Using a trained model without torch: its file, its graph, answers, the monitor and export."""
