"""Average effects, and their debiasing."""
