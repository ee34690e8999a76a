"""Every constant of the debiased effects, with its reason. docs/inference.md has the method."""

# The basis
FENCE_SHARE = 0.005  # of the rows at each end; a value far beyond them may be a typing error
N_CURVES = 12  # of one column: enough for three full waves; steps and trees find what is rougher

# The search for terms
CLEAR = 3.0  # the z statistic from which a term counts as found, and may be built on
LEAST_CHANCE = 0.05  # a term that is less likely than this to belong is dropped
DOUBLING_TERMS = 1.5  # once so many terms are in a fit, any other is taken to be twice as likely
LENIENCY = 0.5  # off the price in a first stage, where noise costs width but a miss costs bias
# Added to the price for each row. A term that explains less of a treatment than twice this share
# moves its effect by a small part of an error. The spread only sets weights, and needs less still.
TRIFLE, TRIFLE_OF_SPREAD = 2e-4, 1e-3
# These bound its time. What the search passes over is left to the trees.
MOST_ROUNDS = 15
SHORTLIST = 30  # candidates of one round whose evidence is computed exactly
MOST_PARENTS = 20  # terms that are multiplied by every function of every column
MOST_PAIRED, MOST_TRIPLED = 300, 20  # functions of which all pairs, and all triples, are tried

# The trees on the residuals
TREE_DEPTH = 4  # holds an interaction of three columns and the index
TREE_ROUNDS = 6, 30, 150  # the next is tried if the held-out loss was still falling by a trifle
LEARNING_RATE = 0.2  # quick, since the weight of the trees is estimated afterwards

# Priors, as variances in units of the outcome's, or of its latent error's
FLAT = 1e4  # so wide that a term is in effect unpenalised
LARGEST = 30.0  # lets a propensity reach its tails, and keeps a separated fit finite
USUAL = 0.1  # beyond this, ever more variation of an effect is ever less likely
LEAST_VARIATION = 1e-3  # of an effect with the first stage: it is never taken to be constant
LEAST_BEND = 1e-2  # of the outcome along a number: nor is that taken to be straight
# An S of ordinary size can hide from a sample with less information than this, which is that of
# 900 rows of a probit. Unless a bend is clear, this over the information is the odds of an S.
HIDING = 500.0
MOST_TILT = 2.5  # a curve whose mean slope is more times the line's is unlikely in proportion
DECAY = 2.0  # the power of its degree by which a curve's prior variance falls
PROPENSITY_FLOOR = 0.05  # of a level's share: added so that no row's inverse is boundless

# The errors
PSEUDO_ROWS = 4.0  # 1.96 squared, as in Wilson's interval for a proportion
UNFOUND = 3.0  # the chi-squared that goes unfound for each term found; measured on tuning designs
MOST_LEVERAGE = 0.95  # a row that is fitted exactly says nothing of its variance
NORMAL_DF = 120  # beyond this, t is within 1% of the normal, and independent rows use that

# Identification
DETERMINED = 0.002  # the share of a variable's variance that the others must leave free
NO_CHANCE = 0.02  # of a level's overall share: a row with a lower propensity has no overlap
TELLING = 14.0  # the log-likelihood of one in a million, beyond which assignment is not random
LEAST_OVERLAP = 0.85  # the share of rows that must have it
LEAST_UNITS = 5  # rows or clusters, at each level that is compared
