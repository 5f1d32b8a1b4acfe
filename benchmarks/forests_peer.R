# The CPU time of ranger's out-of-bag search on one draw: Rscript forests_peer.R FOLDER
library(ranger)
read <- function(name) as.matrix(read.csv(file.path(commandArgs(TRUE)[1], name)))
training <- read("training.csv")
test <- read("test.csv")
candidates <- read("candidates.csv")
label <- training[, "label"] == 1
values <- training[, colnames(test)]

fit <- function(candidate, keep) {
  ranger(
    x = values, y = factor(label), probability = TRUE, num.trees = candidate["trees"],
    mtry = candidate["features"], min.node.size = 1, min.bucket = candidate["leaf_size"],
    max.depth = candidate["depth"], write.forest = keep, num.threads = 1, seed = 1, verbose = FALSE
  )
}
auc <- function(scores) {
  scores[is.nan(scores)] <- mean(label)
  (mean(rank(scores)[label]) - (sum(label) + 1) / 2) / sum(!label)
}
search <- function() {
  merits <- apply(candidates, 1, function(candidate) auc(fit(candidate, FALSE)$predictions[, 2]))
  predict(fit(candidates[which.max(merits), ], TRUE), test, num.threads = 1)
}
invisible(fit(candidates[1, ], TRUE))
cat(sum(system.time(search())[c("user.self", "sys.self")]), "\n")
