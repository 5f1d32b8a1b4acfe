"""What a study of competing risks reports."""
