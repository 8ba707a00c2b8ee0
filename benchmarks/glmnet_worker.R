# Runs glmnet at each tolerance read from standard input.
library(glmnet)

path <- function(name) file.path(commandArgs(TRUE)[1], name)
doubles <- function(name) readBin(path(name), "double", file.size(path(name)) / 8)
shape <- doubles("shape")
y <- doubles("y")
alphas <- doubles("alphas")
X <- if (file.exists(path("indptr"))) {
  sparseMatrix(i = doubles("indices"), p = doubles("indptr"), x = doubles("data"),
               dims = shape, index1 = FALSE)
} else {
  matrix(doubles("data"), shape[1])
}
intercept <- doubles("intercept") == 1
family <- if (file.exists(path("logistic"))) "binomial" else "gaussian"
cat("ready\n")

input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  control <- list(thresh = as.numeric(line), maxit = 1e7, fdev = 0, devmax = 1)
  start <- Sys.time()
  fit <- glmnet(X, y, family, lambda = alphas, standardize = FALSE, intercept = intercept,
                control = control,
                type.gaussian = if (shape[1] > shape[2]) "covariance" else "naive")
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  writeBin(as.vector(rbind(as.matrix(fit$beta), if (intercept) fit$a0)), path("ws"))
  cat(seconds, "\n")
  flush(stdout())
}
