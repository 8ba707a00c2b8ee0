# Cross-validates median regression with an L1 penalty, at each tolerance read from standard input.
library(quantreg)

path <- function(name) file.path(commandArgs(TRUE)[1], name)
doubles <- function(name) readBin(path(name), "double", file.size(path(name)) / 8)
y <- doubles("y")
X <- cbind(matrix(doubles("data"), length(y)), 1)
k <- ncol(X) - 1
lams <- doubles("alphas")
folds <- doubles("folds")
simplex <- doubles("simplex") == 1

# The penalty enters as rows with a response of 0. The median's loss halves them, hence 2 * lam.
fit <- function(X, y, lam, tolerance) {
  if (simplex) {
    rq.fit.br(rbind(X, diag(2 * lam, k, k + 1)), c(y, numeric(k)))$coefficients
  } else {
    rq.fit.lasso(X, y, lambda = c(rep(2 * lam, k), 0), eps = tolerance)$coefficients
  }
}

# Returns the folds' fits, which are checked. The scores and the last fit are only timed.
cross_validate <- function(tolerance) {
  fits <- NULL
  scores <- 0
  for (fold in sort(unique(folds))) {
    train <- folds != fold
    rows <- X[train, ]
    ws <- sapply(lams * mean(train), function(lam) fit(rows, y[train], lam, tolerance))
    scores <- scores + colSums(abs(y[!train] - X[!train, ] %*% ws))
    fits <- c(fits, ws)
  }
  fit(X, y, lams[which.min(scores)], tolerance)
  fits
}
cat("ready\n")

input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  start <- Sys.time()
  fits <- cross_validate(if (!simplex) as.numeric(line))
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  writeBin(fits, path("ws"))
  cat(seconds, "\n")
  flush(stdout())
}
