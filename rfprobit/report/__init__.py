"""Text that leaves the package: tables in every format."""
