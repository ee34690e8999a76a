"""The public results classes: they name things and delegate."""
