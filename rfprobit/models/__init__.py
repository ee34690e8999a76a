"""The public model classes: they check arguments and delegate."""
