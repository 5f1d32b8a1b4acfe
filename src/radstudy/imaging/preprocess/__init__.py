"""What happens to a scan before it is measured."""
