# Makes the stored output of rpart 4.1.27. Run it in this folder: Rscript rpart.R
library(rpart)

set.seed(1)
n <- 400
data <- data.frame(x1 = rnorm(n), x2 = runif(n), x3 = rexp(n))
utility <- cbind(0, 1.5 * data$x1 - 0.5, 4 * (data$x2 - 0.5) * data$x3 - 0.5) + rlogis(3 * n) / 2
data$three <- max.col(utility)
data$two <- 1 + (data$three == 3)
data$w <- runif(n, 0.5, 1.5) # unequal weights leave no ties between splits
write.csv(data, "data.csv", row.names = FALSE)
data <- read.csv("data.csv")

# rpart's loss matrix has the truth in its rows.
cases <- list(
  plain = list(y = "three", parms = list()),
  priors = list(y = "three", parms = list(prior = c(0.2, 0.5, 0.3))),
  symmetric = list(y = "three", parms = list(
    prior = c(0.2, 0.5, 0.3), loss = rbind(c(0, 1, 4), c(1, 0, 2), c(4, 2, 0))
  )),
  asymmetric = list(y = "three", parms = list(
    prior = c(0.2, 0.5, 0.3), loss = rbind(c(0, 1, 2), c(3, 0, 1.5), c(1, 5, 0))
  )),
  two = list(y = "two", parms = list(prior = c(0.6, 0.4), loss = rbind(c(0, 1), c(3, 0)))),
  two_entropy = list(y = "two", parms = list(
    prior = c(0.6, 0.4), loss = rbind(c(0, 1), c(3, 0)), split = "information"
  ))
)
control <- rpart.control(cp = -1, minsplit = 30, minbucket = 1, xval = 0, maxsurrogate = 0)
sequences <- nodes <- predictions <- list()
for (name in names(cases)) {
  data$y <- factor(data[[cases[[name]]$y]])
  parms <- modifyList(list(split = "gini"), cases[[name]]$parms)
  fit <- rpart(y ~ x1 + x2 + x3, data, weights = w, parms = parms, control = control)
  root <- fit$frame$dev[1] / fit$frame$wt[1]
  sequences[[name]] <- data.frame(
    case = name, n_leaves = fit$cptable[, "nsplit"] + 1,
    alpha = fit$cptable[, "CP"] * root, risk = fit$cptable[, "rel error"] * root
  )
  nodes[[name]] <- data.frame(
    case = name, node = rownames(fit$frame), risk = fit$frame$dev / fit$frame$wt[1]
  )
  predictions[[paste0(name, "_leaf")]] <- fit$where
  predictions[[paste0(name, "_class")]] <- predict(fit, type = "class")
}
write.csv(do.call(rbind, sequences), "rpart_sequences.csv", row.names = FALSE)
write.csv(do.call(rbind, nodes), "rpart_nodes.csv", row.names = FALSE)
write.csv(as.data.frame(predictions), "rpart_predictions.csv", row.names = FALSE)
