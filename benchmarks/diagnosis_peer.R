# An's sweep in one split with glmnet: a path over the 16 costs for each fold and each k.
# The table's `fold` column is 0 for test rows. Prints the CPU seconds.
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
table <- as.matrix(read.csv(arguments[1]))
costs <- as.numeric(arguments[-1])
label <- table[, "label"] == 1
fold <- table[, "fold"]
values <- table[, -(1:2)]

aucs <- function(fitted, scored) {
  known <- scale(values[fitted, ])
  new <- scale(values[scored, ], attr(known, "scaled:center"), attr(known, "scaled:scale"))
  best <- order(-abs(crossprod(known, label[fitted] - mean(label[fitted]))))
  truth <- label[scored]
  lapply(1:50, function(k) {
    # glmnet needs two columns, so a column of zeros is added.
    fit <- glmnet(cbind(known[, best[1:k]], 0), label[fitted], "binomial",
                  lambda = 1 / (costs * sum(fitted)), standardize = FALSE)
    scores <- cbind(new[, best[1:k]], 0) %*% as.matrix(fit$beta)
    (colMeans(apply(scores, 2, rank)[truth, , drop = FALSE]) - (sum(truth) + 1) / 2) / sum(!truth)
  })
}

invisible(glmnet(values[, 1:2], label, "binomial"))  # loads what glmnet loads on first use
seconds <- system.time(suppressWarnings({
  for (held_out in 1:5) aucs(fold > 0 & fold != held_out, fold == held_out)
  aucs(fold > 0, fold == 0)
}))
cat(seconds[["user.self"]] + seconds[["sys.self"]], "\n")
