# Makes the stored output of ranger's uncalibrated infinitesimal jackknife, on the counts and the
# tree predictions of a small forest. Run it in this folder: Rscript ranger.R
library(ranger)

set.seed(1)
data <- data.frame(a = rnorm(46), b = rnorm(46))
data$y <- data$a + rnorm(46)
forest <- ranger(y ~ ., data[1:40, ], num.trees = 120, keep.inbag = TRUE)
counts <- simplify2array(forest$inbag.counts)
trees <- round(predict(forest, data[41:46, ], predict.all = TRUE)$predictions, 6)
variance <- ranger:::rInfJack(trees, counts, calibrate = FALSE)$var.hat

save <- function(values, name) write.table(values, name, row.names = FALSE, col.names = FALSE)
save(t(counts), "counts.txt")
save(t(trees), "trees.txt")
save(variance, "variance.txt")
